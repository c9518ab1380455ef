need_volume
unit_size=$1 bootstrap_size=$2 bootstrap=$3
file=/etc/systemd/system/$unit

stale=
definition=$(dd bs=1 count="$unit_size" 2>/dev/null && echo .)
if [ "$(cat "$file" 2>/dev/null && echo .)" != "$definition" ]; then
	[ ! -e "$file" ] || stale=yes
	printf %s "${definition%.}" | put_rest "$file" 644 '' "$unit_size"
fi
for dropin in "$file.d"/*.conf; do
	if [ -e "$dropin" ] && grep -Eqs "$overrides" "$dropin"; then
		mv "$dropin" "$dropin.set-aside"
		stale=yes
	fi
done
load_unit "$unit" "$stale"
enable_unit "$unit"
keep_units

# The bootstrap exists for this one start. A later start on a wiped folder then fails, where it
# could otherwise found a second cluster or vote again under the old ID.
mkdir -p "${bootstrap%/*}"
trap 'rm -f "$bootstrap"' EXIT
trap 'exit 1' HUP INT TERM PIPE
put_rest "$bootstrap" 600 '' "$bootstrap_size"
date +%s >"${bootstrap%.*}.started"
systemctl restart "$unit"
