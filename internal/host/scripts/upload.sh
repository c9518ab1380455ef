# Unpacks one program from the input, and gives it its name only once it is whole.
need_volume
path=$1 size=$2
mkdir -p "${path%/*}"
partial=$path.$$.partial
trap 'rm -f "$partial"' EXIT
# SSH vouches for every byte that arrives, and gzip's own checksum for the rest. A SHA-256 would add half to the time.
gzip -dc >"$partial"
[ "$(wc -c <"$partial")" -eq "$size" ] || fail "$path did not arrive intact"
chmod 755 "$partial"
# Under SELinux, systemd runs a program unconfined only if it is labelled as one.
chcon -t bin_t "$partial" 2>/dev/null || true
flush "$partial"
mv -f "$partial" "$path"
