# Runs one of the agent's jobs under systemd, and prints the file with its outcome.
# The input is a passing unit and a setup to try, so a schedule that works stays as it is.
need_volume
unit=etcd-agent-$suffix-once.service outcome=$dir/$1
trap 'rm -f "/run/systemd/system/$unit" "$dir/agent/check.json" "$outcome"' EXIT
mkdir -p "$dir/agent"
rm -f "$outcome"
put "/run/systemd/system/$unit" 644 '' "$2"
[ "$3" = 0 ] || put_rest "$dir/agent/check.json" 644 '' "$3"
load_unit "$unit" ''
said=$(systemctl restart "$unit" 2>&1) || systemctl reset-failed "$unit" 2>/dev/null || true
cat "$outcome" 2>/dev/null || fail "the agent left no result. $said"
