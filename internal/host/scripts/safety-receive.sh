# Stores the input in a file, and prints its SHA-256.
file=$1 size=$2 room=$3
work=${file%/*}
mkdir -p "$dir"
umask 077
mkdir -p "$work"
trap 'rm -f "$file"' EXIT
trap 'exit 1' HUP INT TERM PIPE
need_room "$room"
cat >"$file"
[ "$(wc -c <"$file")" -eq "$size" ] || fail 'the transfer of the snapshot was cut short'
if command -v sha256sum >/dev/null; then sha256sum <"$file"; else shasum -a 256 <"$file"; fi
trap - EXIT
