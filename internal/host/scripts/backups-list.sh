# Prints the size, time and name of each file in a folder of backups, each ending with a zero byte.
[ -d "$1" ] || exit 0
cd "$1"
for name in *; do
	# The agent may delete one meanwhile.
	[ ! -f "$name" ] || ! facts=$(stat -L -c '%s %Y' "./$name" 2>/dev/null) || printf '%s %s\0' "$facts" "$name"
done
