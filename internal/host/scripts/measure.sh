# Times some writes as etcd makes them to its log, and prints the uptime before and after, and then the time of day.
need_volume
probe=$dir/.synced-writes
trap 'rm -f "$probe"' EXIT
read -r before _ </proc/uptime
# A full disk is for etcd to report, whose message says more.
dd if=/dev/zero of="$probe" bs=4096 count="$1" oflag=dsync 2>/dev/null || true
read -r after _ </proc/uptime
echo "$before $after $(date +%s)"
