# Restores a snapshot beside the member's data, and prints the start of the new log.
# The snapshot is a file on this machine, or else the input.
work=$dir/restore/$1 file=$2 size=$3 room=$4
shift 4
mkdir -p "$dir"
umask 077
rm -rf "$work"
mkdir -p "$work"
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM PIPE
need_room "$room"
if [ -z "$file" ]; then
	file=$work/snapshot.db
	cat >"$file"
	[ "$(wc -c <"$file")" -eq "$size" ] || fail 'the transfer of the snapshot was cut short'
fi
said=$(bare "$@" --data-dir "$work/data" "$file" 2>&1) || fail "$(printf '%s\n' "$said" | tail -n 2)"
rm -f "$work/snapshot.db"
last_log "$work/data"
head -c 4096 "$log"
trap - EXIT
