need_volume
remove_timers
[ ! -e "$agent_file" ] || stop_unit "$agent"
forget_backups
remove_program() {
	[ -d "$1/agent-$suffix" ] || return 0
	for link in /usr/bin/etcd-agent /usr/local/bin/etcd-agent /opt/bin/etcd-agent; do
		# Another member's agent makes the link again.
		[ ! -L "$link" ] || [ ! "$link" -ef "$1/agent-$suffix/etcd-agent" ] || rm -f "$link"
	done
	rm -rf "$1/agent-$suffix"
}
in_roots remove_program
rm -rf "${dir:?}/agent" "${dir:?}/defrag" "${dir:?}/service"
# The folder stays if it holds backups.
rmdir "$dir/backups" 2>/dev/null || true
if [ -e "$agent_file" ]; then
	rm -f "$agent_wanted" "$agent_file"
	systemctl daemon-reload
fi
keep_units
