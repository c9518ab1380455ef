# Follows write, and installs the units that the volume holds. The argument says whether the member may start.
start=$1 member=etcd-member-$volume_suffix.service
if [ ! -e "/etc/systemd/system/$member" ]; then
	# The user's number may differ from the last machine's.
	for owned in "$dir/data" "$dir/tls/server.pem" "$dir/tls/peer.pem" "$dir/tls/admin.pem" "$dir/tls/login.json"; do
		[ ! -e "$owned" ] || chown -hR "$user:" "$owned"
	done
fi
set --
for kept in "$dir"/units/*.service "$dir"/units/*.timer; do
	[ -f "$kept" ] || continue
	name=${kept##*/}
	[ -e "/etc/systemd/system/$name" ] || put "/etc/systemd/system/$name" 644 '' "$(wc -c <"$kept")" <"$kept"
	[ ! -e "$kept.on" ] || { [ "$name" = "$member" ] && [ "$start" != true ]; } || set -- "$@" "$name"
done
systemctl daemon-reload
[ $# -gt 0 ] || exit 0
systemctl enable --quiet --no-reload "$@"
flush /etc/systemd/system /etc/systemd/system/*.target.wants
systemctl start "$@"
