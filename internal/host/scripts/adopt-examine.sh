# Describes the etcd that another tool runs on this folder, and changes nothing.
boundary=$1

hinder() {
	section hindrance
	printf '%s\n' "$*"
}

property() { systemctl show --property "$1" "$2" | sed 's/^[^=]*=//'; }

# job NAME prints the lines that may concern etcd, of the input and of the scripts that it names.
job() {
	section "job $1"
	text=$(head -c 65536)
	set -f
	for word in $(printf '%s\n' "$text" | grep -v '^[[:space:]]*#' | grep -o "/[^[:space:]\"';]*" | sort -u); do
		[ ! -f "$word" ] || [ "$(head -c 2 "$word" 2>/dev/null | tr -d '\000')" != '#!' ] || text="$text
$(head -c 65536 "$word")"
	done
	set +f
	printf '%s\n' "$text" | grep -v '^[[:space:]]*#' | grep -aF -e etcd -e "${unit%.service}" -e "$dir" || true
}

for log in "$dir"/member/wal/*.wal; do :; done
if [ -f "$log" ]; then
	section log
	head -c 4096 "$log"
fi

find_etcds
section elsewhere
for process in $others; do
	find "$process/fd" -lname '*/member/snap/db' -exec readlink {} + 2>/dev/null || true
done
[ -n "$pid" ] || exit 0

section pid
echo "$pid"
section argv
cat "/proc/$pid/cmdline"
section environment
grep -az '^ETCD_' "/proc/$pid/environ" || true

for part in member member/wal member/snap; do
	if [ -L "$dir/$part" ] || [ "$(stat -c %d "$dir/$part" 2>/dev/null)" != "$(stat -L -c %d "$dir")" ]; then
		hinder "$dir/$part is a link, is on another file system, or is missing"
	fi
done
for entry in data tls restore agent handover; do
	[ -f "$dir/marker.json" ] || [ ! -e "$dir/$entry" ] || hinder "$dir/$entry exists, and the provider needs that name. Move it away"
done

# A container's process may lie in the group of its runtime's unit, which must never be stopped for it.
unit=$(sed -n 's|.*/\([^/]*\.service\)\(/.*\)\{0,1\}$|\1|p' "/proc/$pid/cgroup" | tail -n 1)
main=0
[ -z "$unit" ] || main=$(property MainPID "$unit")
parent=$(sed -n 's/^PPid:[[:space:]]*//p' "/proc/$pid/status")
if [ "$main" != "$pid" ] && { [ "$main" != "$parent" ] || ! readlink "/proc/$main/exe" | grep -Eq '/(ba|da)?sh( |$)'; }; then
	hinder "its process, $pid, has no systemd unit of its own, as in a container or a static pod"
	exit 0
fi
[ "$(property Transient "$unit")" != yes ] || hinder "$unit is transient, so it could not be started again if the take-over failed"
[ -z "$(property ExecStop "$unit")$(property ExecStopPost "$unit")" ] ||
	hinder "$unit runs a command when it stops, which might remove the member or its data. Clear ExecStop and ExecStopPost in a drop-in"
section unit
echo "$unit"

section bound
property BoundBy "$unit"
property RequisiteOf "$unit"
for timer in $(systemctl list-units --type=timer --state=active --plain --no-legend --no-pager | cut -d ' ' -f 1); do
	service=$(property Unit "$timer")
	{ echo "Unit=$service" && systemctl cat --no-pager "$timer" "$service" 2>/dev/null; } | job "$timer"
done
for table in /etc/crontab /etc/cron.*/* /var/spool/cron/* /var/spool/cron/crontabs/*; do
	# shellcheck disable=SC2094 # job only prints the name, and writes no file
	[ ! -f "$table" ] || job "$table" <"$table"
done
