need_volume
if [ -e "/etc/systemd/system/$job.service" ] || [ -e "/etc/systemd/system/$job.timer" ]; then
	for name in "$job.timer" $job_services; do
		# Both fail for a unit that does not exist.
		systemctl stop "$name" 2>/dev/null || true
		systemctl reset-failed "$name" 2>/dev/null || true
	done
fi
