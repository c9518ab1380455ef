# Stores the input in a folder of backups, and gives it its name only once it has the right SHA-256.
work=$1 name=$2 sum=$3 room=$4
umask 077
mkdir -p "$work"
# The agent removes files of this form that a kill leaves.
partial=$work/.etcd-snapshot-$$.partial
trap 'rm -f "$partial"' EXIT
trap 'exit 1' HUP INT TERM PIPE
need_room "$room"
cat >"$partial"
[ "$(sha256sum <"$partial")" = "$sum  -" ] || fail "$name did not arrive intact, or is damaged where it came from"
flush "$partial"
mv -f "$partial" "$work/$name"
flush "$work"
