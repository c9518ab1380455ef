# Holds a lock for as long as lines keep arriving, each within the given number of seconds.
lock=$1 holder=$2 seconds=$3
command -v flock >/dev/null || fail 'flock, from util-linux, is not installed'
mkdir -p "${lock%/*}"
umask 077
exec 9>>"$lock"
if ! flock -n 9; then
	printf 'busy %s\n' "$(cat "$lock")"
	exit 0
fi
printf '%s' "$holder" >"$lock"
echo held
# Any line but a mere beat is the step that the holder has begun. On a full disk the lock holds without it.
while line=$(timeout "$seconds" head -n 1) && [ -n "$line" ]; do
	[ "$line" = beat ] || printf '%s, at %s\n' "$holder" "$line" >"$lock" || true
	echo held
done
: >"$lock"
