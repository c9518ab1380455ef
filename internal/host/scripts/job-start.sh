# Reads the units and the setup from the input. The arguments are their sizes, and then the metrics file, if any.
# The timer goes first, since it marks the job as present.
for name in "$job.timer" $job_services; do
	put "/etc/systemd/system/$name" 644 '' "$1"
	shift
done
mkdir -p "$dir/$job_folder"
[ -z "$2" ] || ln -s "$2" "$dir/$job_folder/metrics"
put "$dir/$job_folder/setup.json" 644 '' "$1"
systemctl enable --quiet "$job.timer"
systemctl start "$job.timer"
keep_units
