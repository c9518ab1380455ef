# Begins the agent- scripts, which are given the $suffix of the member's units and the $roots in which programs may lie.
agent=etcd-agent-$suffix.service
agent_file=/etc/systemd/system/$agent
agent_wanted=/etc/systemd/system/multi-user.target.wants/$agent

newline='
'

# in_roots COMMAND runs a command for each root.
in_roots() {
	roots_left=$roots$newline
	while [ -n "$roots_left" ]; do
		"$1" "${roots_left%%"$newline"*}"
		roots_left=${roots_left#*"$newline"}
	done
}

# agent_complaint prints what a running agent has failed to set up, if anything.
agent_complaint() { systemctl show --property StatusText "$agent" | sed 's/^StatusText=//'; }

stop_unit() {
	# Both fail for a unit that does not exist.
	systemctl stop "$1" 2>/dev/null || true
	systemctl reset-failed "$1" 2>/dev/null || true
}

# forget_backups removes what the backups have reported, which says nothing of another schedule.
forget_backups() {
	if [ -L "$dir/agent/metrics" ]; then
		gauges=$(readlink "$dir/agent/metrics")
		rm -f "$gauges" "${gauges%.prom}-cluster.prom" || true
	fi
	rm -f "$dir/agent/metrics" "$dir/agent/status.json" "$dir/agent/log.json" "$dir/agent/rehearsal.json"
}

# remove_timers takes out the agent of an earlier release, which had a timer and a program for each job.
remove_timer_program() { rm -f "$1/$job" 2>/dev/null || true; }
remove_timers() {
	for job in "etcd-agent-$suffix" "etcd-defrag-$suffix"; do
		[ -e "/etc/systemd/system/$job.timer" ] || continue
		for name in "$job.timer" "$job.service" "$job-safety.service"; do stop_unit "$name"; done
		in_roots remove_timer_program
		# The timer goes last, so that an interrupted removal is seen and finished.
		(cd /etc/systemd/system && rm -f "$job.service" "$job-safety.service" "timers.target.wants/$job.timer" "$job.timer")
		systemctl daemon-reload
	done
}
