file=/etc/systemd/system/$unit

if [ ! -d /run/systemd/system ]; then
	section obstacle
	echo 'the machine does not run systemd'
	read_noted
	exit 0
fi
section machine
readlink /proc/self/ns/net || true
note machine /proc/sys/kernel/random/boot_id
note machine /proc/sys/kernel/hostname

note unit "$file"
[ ! -L "/etc/systemd/system/multi-user.target.wants/$unit" ] || section enabled
section overrides
for dropin in "$file.d"/*.conf; do
	[ ! -e "$dropin" ] || grep -Es "$overrides" "$dropin" | while read -r setting; do
		# A whole command line is too long to show, and the running process tells how it differs.
		case $setting in ExecStart*) setting='its own ExecStart' ;; esac
		printf '%s with %s\n' "${dropin##*/}" "$setting"
	done
done

# An etcd that is alone in the unit's control group is its main process. Asking systemd costs as much as the rest of the inspection.
groups=/sys/fs/cgroup/systemd
[ -d "$groups" ] || groups=/sys/fs/cgroup
if [ ! -e "$file" ] && [ -d "$groups/system.slice" ] && [ ! -d "$groups/system.slice/$unit" ]; then
	pid=0 # there is no such unit
elif ! { { read -r pid && ! read -r _; } <"$groups/system.slice/$unit/cgroup.procs" && read -r program <"/proc/$pid/comm" && [ "$program" = etcd ]; } 2>/dev/null; then
	pid=$(systemctl show --property MainPID "$unit")
	pid=${pid#MainPID=}
fi
if [ "${pid:-0}" != 0 ]; then
	section argv
	cat "/proc/$pid/cmdline" 2>/dev/null || true
fi

# Reading /proc walks the kernel's whole connection table, which takes ten times as long as ss.
section listeners
ss -ltn 2>/dev/null || grep -h ' 0A ' /proc/net/tcp /proc/net/tcp6 2>/dev/null || true
