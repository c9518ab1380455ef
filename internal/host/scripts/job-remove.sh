# The timer goes last, so that an interrupted removal is seen and finished.
for root in $job_roots; do
	[ ! -e "$root/$job" ] || rm -f "$root/$job"
done
rm -rf "${dir:?}/${job_folder:?}"
if [ -e "/etc/systemd/system/$job.timer" ] || [ -e "/etc/systemd/system/$job.service" ]; then
	for name in $job_services "timers.target.wants/$job.timer" "$job.timer"; do
		rm -f "/etc/systemd/system/$name"
	done
	systemctl daemon-reload
fi
keep_units
