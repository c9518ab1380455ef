# Has the scratch member apply its log, leaves the result as tried.db, and prints its size and status.
# The log's last entry removes the member, which then exits. It has no certificates and no port, so it can reach nobody.
work=$dir/restore/$1 etcd=$2
umask 077
cd "$work"
pid=
trap '[ -z "$pid" ] || kill -9 "$pid" 2>/dev/null || true' EXIT
trap 'exit 1' HUP INT TERM PIPE
bare "$etcd" --name scratch --data-dir data --quota-backend-bytes -1 --unsafe-no-fsync --log-level warn \
	--initial-cluster scratch=unix://peer:0,absent=unix://absent:0 \
	--listen-client-urls unix://client:0 --advertise-client-urls unix://client:0 \
	--listen-peer-urls unix://peer:0 --initial-advertise-peer-urls unix://peer:0 >etcd.log 2>&1 </dev/null &
pid=$!
status=0
wait "$pid" || status=$?
pid=
# Once its database is closed, etcd exits with 0 or 1, by which of its parts notices first.
if [ "$status" -gt 1 ] || ! grep -q '"error":"the member has been permanently removed from the cluster"' etcd.log; then
	fail "etcd did not get through the log, and exited with $status: $(grep -E '^panic|^fatal|"level":"(fatal|panic|error)"' etcd.log | head -n 2 | cut -c 1-500)"
fi
mv data/member/snap/db tried.db
rm -rf data
wc -c <tried.db
(bare "${etcd}utl" snapshot status --write-out json tried.db)
