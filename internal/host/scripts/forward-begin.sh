# Makes a private folder with a snapshot as kept.db. The snapshot is a file on this machine, or else the input.
work=$dir/restore/$1 file=$2 size=$3 room=$4
mkdir -p "$dir"
umask 077
rm -rf "$work"
mkdir -p "$work"
if [ -n "$file" ]; then
	ln -s "$file" "$work/kept.db"
else
	need_room "$room"
	cat >"$work/kept.db"
	[ "$(wc -c <"$work/kept.db")" -eq "$size" ] || fail 'the transfer of the snapshot was cut short'
fi
