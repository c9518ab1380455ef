# Makes a scratch member from kept.db, and prints the free KiB and the start of its log.
# Its cluster has a second voter that never exists. So it has no leader, and no lease expires.
work=$dir/restore/$1 etcdutl=$2 room=$3
umask 077
cd "$work"
rm -rf data tried.db
need_room "$room"
said=$(bare "$etcdutl" snapshot restore kept.db --skip-hash-check --data-dir data --name scratch \
	--initial-cluster scratch=unix://peer:0,absent=unix://absent:0 --initial-advertise-peer-urls unix://peer:0 2>&1) ||
	fail "$(printf '%s\n' "$said" | tail -n 2)"
need_room 0
echo "$free"
last_log data
head -c 4096 "$log"
