# Replaces the setup in a job's folder with the input, or removes the folder if the input's size is 0.
# The service is stopped meanwhile, so that no run under the old schedule reports on the new one.
need_volume
folder=$1 size=$2 metrics_file=$3
remove_timers
[ ! -e "$agent_file" ] || stop_unit "$agent"
[ "$folder" != agent ] || forget_backups
if [ "$size" = 0 ]; then
	rm -rf "${dir:?}/${folder:?}"
	rmdir "$dir/backups" 2>/dev/null || true
else
	mkdir -p "$dir/$folder"
	[ -z "$metrics_file" ] || ln -s "$metrics_file" "$dir/$folder/metrics"
	put_rest "$dir/$folder/setup.json" 644 '' "$size"
fi
# An agent that does not start is repaired by the step that follows.
[ ! -L "$agent_wanted" ] || systemctl start "$agent" 2>/dev/null || true
keep_units
