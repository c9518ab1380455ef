need_volume

# need_room KIB fails unless the disk of $work has that much free.
need_room() {
	# shellcheck disable=SC2154 # the caller sets work
	free=$(df -Pk "$work" | sed -n '2s/.* \([0-9][0-9]*\)  *[0-9][0-9]*%.*/\1/p')
	[ "${free:-$1}" -ge "$1" ] || fail "the disk of $work is too full: this needs $(($1 / 1024)) MiB free, and it has $((free / 1024))"
}

last_log() {
	for log in "$1"/member/wal/*.wal; do :; done
	[ -f "$log" ] || fail "$1 holds no write-ahead log"
}

# await_scratch waits, for at most 20 minutes, until the etcd with $pid says in ./etcd.log that it serves.
await_scratch() {
	waited=0
	until grep -q 'ready to serve client requests' etcd.log; do
		waited=$((waited + 1))
		# shellcheck disable=SC2154 # the caller sets pid
		if ! kill -0 "$pid" 2>/dev/null || [ "$waited" -gt 6000 ]; then
			fail "etcd does not start on it: $(grep -E '^panic|"level":"(fatal|panic|error)"' etcd.log | head -n 2 | cut -c 1-500)"
		fi
		sleep 0.2
	done
}
