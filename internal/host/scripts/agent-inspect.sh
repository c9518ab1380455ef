note agent-unit "$agent_file"
note agent-installed service/installed.json
if [ -e "$agent_file" ]; then
	# Asking systemd costs as much as the rest of the inspection, so an agent with no complaint leaves a sign.
	if [ -L "$agent_wanted" ] && [ -e "/run/etcd-agent-$suffix/sound" ]; then
		section agent-on
	elif [ -L "$agent_wanted" ] && systemctl is-active --quiet "$agent"; then
		section agent-on
		agent_complaint
	fi
	section agent-programs
	show_program() { [ ! -x "$1/agent-$suffix/etcd-agent" ] || stat -c '%n %s' "$1/agent-$suffix/etcd-agent"; }
	in_roots show_program
else
	section architecture
	uname -m
fi
for folder in agent defrag; do
	note "$folder-setup" "$folder/setup.json"
	note "$folder-status" "$folder/status.json"
done
note healing service/healing.json
note agent-healing service/trouble.json
note agent-log agent/log.json
note agent-rehearsal agent/rehearsal.json

# The history is read last: an update that has ended by now has written all that it will.
for update in /run/systemd/transient/etcd-host-update-*.service; do
	if [ -e "$update" ] && systemctl is-active --quiet "${update##*/}"; then section updating; fi
done
[ ! -e /run/etcd-member/rebooting ] || section updating
note update-outcome "/run/etcd-member/update-$suffix/outcome.json"
if [ -f /etc/etcd-member/host-updates.json ]; then
	note updates /etc/etcd-member/host-updates.json
	note boot /proc/sys/kernel/random/boot_id
fi
