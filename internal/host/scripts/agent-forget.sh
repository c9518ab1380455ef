# Removes what the backups have reported, which says nothing of another schedule.
[ ! -L "$dir/agent/metrics" ] || rm -f "$(readlink "$dir/agent/metrics")" || true
rm -f "$dir/agent/metrics" "$dir/agent/status.json"
