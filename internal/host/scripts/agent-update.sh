# Has the agent begin a host update, which the input describes. It has a unit of its own, so it outlives this connection.
need_volume
program=$1 size=$2
unit=etcd-host-update-$suffix.service folder=/run/etcd-member/update-$suffix
! systemctl is-active --quiet "$unit" || exit 0
systemctl reset-failed "$unit" 2>/dev/null || true
mkdir -p "$folder"
rm -f "$folder/outcome.json"
put_rest "$folder/request.json" 600 '' "$size"
# What the command leaves running stays. The folder is passed in a variable, whose value systemd does not expand.
# shellcheck disable=SC2016 # systemd puts the value in
systemd-run --quiet --unit "$unit" --description 'etcd host update' --uid root --property KillMode=process \
	--setenv "DATA_DIR=$dir" "$program" job host-update '${DATA_DIR}'
