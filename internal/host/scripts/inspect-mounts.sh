# Gives the real paths of the folder and of the member's log, then of every mount point that the machine declares. Then lists what is mounted.
inspect_mounts() {
	set -- "$dir" "$dir/data/member/wal"
	if [ -r /etc/fstab ]; then
		while read -r source point _ || [ -n "$source" ]; do
			case $source in '#'*) continue ;; esac
			case $point in
			/*\\*) set -- "$@" "$(printf '%b' "$point")" ;;
			/*) set -- "$@" "$point" ;;
			esac
		done </etc/fstab
	fi
	for mount_unit in /etc/systemd/system/*.mount; do
		[ -f "$mount_unit" ] && [ -r "$mount_unit" ] || continue
		while IFS='= ' read -r key point || [ -n "$key" ]; do
			[ "$key" != Where ] || set -- "$@" "$point"
		done <"$mount_unit"
	done
	section real-paths
	readlink -m -- "$@" 2>/dev/null || true
	# An automount point is listed even while its disk is missing.
	section mounted
	sed '/ - autofs /d; s/^[^ ]* [^ ]* [^ ]* [^ ]* //; s/ .*//' /proc/self/mountinfo 2>/dev/null || true
}
[ ! -r /proc/self/mountinfo ] || inspect_mounts
