# The job- scripts are given $job, which names the program and the timer, its $job_services, its $job_folder,
# and the $job_roots in which the program may lie.
if [ -e "$dir/$job_folder/setup.json" ] || [ -e "/etc/systemd/system/$job.timer" ]; then
	section "$job_folder-units"
	for name in $job_services "$job.timer"; do
		cat "/etc/systemd/system/$name" 2>/dev/null || true
	done
	show "$job_folder-setup" "$dir/$job_folder/setup.json"
	show "$job_folder-status" "$dir/$job_folder/status.json"
	if [ -L "/etc/systemd/system/timers.target.wants/$job.timer" ] && systemctl is-active --quiet "$job.timer"; then
		section "$job_folder-on"
	fi
	section "$job_folder-programs"
	for root in $job_roots; do
		[ ! -x "$root/$job" ] || stat -c '%n %s' "$root/$job"
	done
fi
