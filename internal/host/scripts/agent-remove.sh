# The timer goes last, so that an interrupted removal is seen and finished.
for root in $agent_roots; do
	[ ! -e "$root/$agent" ] || rm -f "$root/$agent"
done
rm -rf "$dir/agent"
rmdir "$dir/backups" 2>/dev/null || true
if [ -e "/etc/systemd/system/$agent.timer" ] || [ -e "/etc/systemd/system/$agent.service" ]; then
	cd /etc/systemd/system
	rm -f "$agent.service" "$agent-safety.service" "timers.target.wants/$agent.timer" "$agent.timer"
	systemctl daemon-reload
fi
keep_units
