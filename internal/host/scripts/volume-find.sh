# Functions that tell which device is the volume, and who uses it.
volume_released=/etc/etcd-member/released-${volume_name##*/}

# One lock covers all volumes of a machine, since two hosts may name one disk.
lock_volumes() {
	mkdir -p /run/etcd-member /etc/etcd-member
	exec 8>>/run/etcd-member/volumes.lock
	flock -w 600 8 || fail 'another process has been mounting or unmounting a volume for 10 minutes'
}

# The pin is what this machine knows of the disk that it last mounted for the folder.
read_pin() {
	pinned_name='' pinned_as='' pinned_uuid='' pinned_serial=''
	[ -f "$volume_pin" ] || return 0
	{ read -r format && read -r pinned_name && read -r pinned_as && read -r pinned_uuid && read -r pinned_serial; } <"$volume_pin" && [ "$format" = 1 ] ||
		fail "$volume_pin is damaged, or was written by a newer release of the provider"
}

# pinned_elsewhere succeeds if another folder on this machine has the volume.
pinned_elsewhere() {
	for other in /etc/etcd-member/*.pin; do
		[ "$other" = "$volume_pin" ] || [ "$(sed -n 2p "$other" 2>/dev/null)" != "$volume_name" ] || return 0
	done
	return 1
}

probe() { blkid -p -o value -s "$1" "$2" 2>/dev/null || true; }

serial_of() {
	for file in device/serial serial wwid device/wwid; do
		tr -cd '[:graph:]' 2>/dev/null <"/sys/block/${1##*/}/$file" | grep . && break
	done
	return 0
}

# held DEVICE succeeds if LVM, RAID, multipath or encryption is built on it.
held() { [ -n "$(ls -A "/sys/dev/block/$(mountpoint -x "$1")/holders" 2>/dev/null)" ]; }

# mounted_at NUMBER lists where a device is mounted.
mounted_at() { sed -n "s/^[^ ]* [^ ]* $1 [^ ]* \\([^ ]*\\) .*/\\1/p" /proc/self/mountinfo; }

# active NUMBER also sees a mount in another namespace, such as a container's.
active() {
	kernel_name=$(readlink "/sys/dev/block/$1") || return 1
	[ -e "/sys/fs/ext4/${kernel_name##*/}" ] || [ -e "/sys/fs/xfs/${kernel_name##*/}" ]
}

# On NVMe, the serial number is the volume's ID without the hyphen, and the attachment's name means nothing.
find_ebs() {
	nitro=
	for entry in /sys/block/nvme*; do
		grep -qs 'Elastic Block Store' "$entry/device/model" || continue
		nitro=yes
		case $(serial_of "$entry") in
		"vol${volume_name#vol-}" | "$volume_name") [ ! -b "/dev/${entry##*/}" ] || device=/dev/${entry##*/} ;;
		esac
	done
	absence="no NVMe device has it as its serial number"
	[ -z "$nitro" ] && [ -n "$1" ] || return 0
	letters=${1##*/}
	letters=${letters#sd}
	letters=${letters#xvd}
	absence="$absence, and there is no /dev/xvd$letters or /dev/sd$letters"
	for node in "/dev/sd$letters" "/dev/xvd$letters"; do
		[ ! -b "$node" ] || [ -L "$node" ] || device=$node
	done
	# Without EC2's word of this moment, another volume may have taken the name.
	if [ -n "$device" ] && [ -z "$2" ] && [ "$(probe UUID "$device")" != "$pinned_uuid" ]; then
		absence="$device is another disk now" device=
	fi
}

# Device names can swap at a reboot, so a disk that was mounted before is known by its file system and serial number.
find_pinned() {
	named=$(readlink -e "$volume_name") || true
	# A link that udev derives from the content leads to a clone as readily.
	case $volume_name in /dev/disk/by-uuid/* | /dev/disk/by-label/* | "$named") named= ;; esac
	set --
	for node in /dev/*; do
		# shellcheck disable=SC2015 # any test that fails is meant to skip the node
		[ -b "$node" ] && [ ! -L "$node" ] && [ "$(probe UUID "$node")" = "$pinned_uuid" ] && ! held "$node" || continue
		[ -z "$pinned_serial" ] || [ "$(serial_of "$node")" = "$pinned_serial" ] || continue
		set -- "$@" "$node"
	done
	[ $# -ne 1 ] || device=$1
	for node; do
		[ "$node" != "$named" ] || device=$node
		[ "$dir" != "$volume_dir" ] || [ "$(mountpoint -x "$node")" != "$volume_number" ] || { device=$node && break; }
	done
	if [ $# -eq 0 ]; then
		absence="no device is the disk that was mounted there before, with the file system $pinned_uuid. If you replaced that disk, remove $volume_pin on the host"
	elif [ -z "$device" ]; then
		absence="$* hold copies of its file system, and nothing tells which is the member's. Detach the copy"
	fi
}

# find_volume ATTACHED_AS sets device, or else absence, which says why there is none. It follows read_pin.
find_volume() {
	device=
	[ "$pinned_name" = "$volume_name" ] || pinned_as='' pinned_uuid='' pinned_serial=''
	if [ "${volume_name#/}" = "$volume_name" ]; then
		find_ebs "${1:-$pinned_as}" "$1"
	elif [ -n "$pinned_uuid" ]; then
		find_pinned
	elif [ -b "$volume_name" ]; then
		device=$(readlink -e "$volume_name")
	elif [ -e "$volume_name" ]; then
		fail "$volume_name is not a block device"
	else
		absence='there is no such device'
	fi
}
