# Applies a stopped member's whole log to a copy of its database, and prints the result's size and status.
# The input goes at an offset of the log. The scratch etcd has no certificates and no port, so it can reach nobody.
offset=$1 etcdutl=$2
shift 2
work=$dir/restore/replay
umask 077
rm -rf "$work"
mkdir -p "$work"
pid=
trap '[ -z "$pid" ] || kill -9 "$pid" 2>/dev/null; rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM PIPE
cp -R "$dir/data" "$work/data"
cd "$work"
last_log data
dd bs=1 seek="$offset" of="$log" 2>/dev/null

: >etcd.log
bare "$@" --name scratch --data-dir data --force-new-cluster --quota-backend-bytes -1 --initial-cluster scratch=unix://peer:0 \
	--listen-client-urls unix://client:0 --advertise-client-urls unix://client:0 \
	--listen-peer-urls unix://peer:0 --initial-advertise-peer-urls unix://peer:0 >>etcd.log 2>&1 </dev/null &
pid=$!
await_scratch
kill "$pid"
wait "$pid" 2>/dev/null || true
pid=
wc -c <data/member/snap/db
(bare "$etcdutl" snapshot status --write-out json data/member/snap/db)
trap - EXIT
