# outcome WORD REASON ends the script without a mount, in a way that the caller acts on.
outcome() {
	printf '%s\n' "$*"
	exit 0
}

# The last 4 KiB hold this line from the start of a format to the first mount, so that any machine can redo
# one that was cut short. mkfs writes its signature last, and the file system ends before the mark.
format_mark='terraform-provider-etcd 1: formatting'
marked() { [ "$(dd if="$device" bs=4096 count=1 skip=$((size / 4096 - 1)) 2>/dev/null | tr -cd '[:print:]')" = "$format_mark" ]; }
last_block() { dd bs=4096 count=1 conv=notrunc,sync,fsync of="$device" seek=$((size / 4096 - 1)) 2>/dev/null || fail "cannot write to $disk"; }

# mount_volume ATTACHED_AS leaves the volume mounted. The caller defines prepare_disk, which sees the device first.
mount_volume() {
	find_volume "$1"
	[ -n "$device" ] || outcome absent "$absence"
	number=$(mountpoint -x "$device")
	size=$(blockdev --getsize64 "$device")
	disk=$volume_name
	[ "$device" = "$volume_name" ] || disk="$volume_name ($device)"
	present=$(mountpoint -d "$volume_dir" 2>/dev/null) || present=
	if [ "$present" != "$number" ]; then
		[ -z "$present" ] || fail "something else is mounted at $volume_dir, so $disk cannot be. Unmount it, or choose another data_dir"
		[ ! -e "$volume_dir" ] || { [ -d "$volume_dir" ] && [ -z "$(ls -A "$volume_dir/")" ]; } ||
			fail "$volume_dir is not an empty folder, and mounting $disk would hide what is there. Move that away, or choose another data_dir"
		elsewhere=$(mounted_at "$number" | head -n 1)
		[ -z "$elsewhere" ] || fail "$disk is mounted at $elsewhere. Unmount it there first"
		# shellcheck disable=SC2015 # either test is meant to fail the script
		! held "$device" && ! active "$number" || fail "$disk is in use, by LVM, RAID, encryption or a mount in a container. Free it first"
		prepare_disk
	fi
	table=$(probe PTTYPE "$device") type=$(probe TYPE "$device")
	[ -z "$table" ] || fail "$disk holds a partition table ($table), and only a blank disk is formatted. Name a partition, or erase the disk yourself"
	case $type in
	ext4) options=errors=remount-ro ;;
	# xfs would refuse to mount beside a clone.
	xfs) options=nouuid ;;
	'') outcome blank "$disk holds no file system" ;;
	*) fail "$disk holds $type, and only a blank disk is formatted. Give a disk that is blank, ext4 or xfs, or erase this one yourself" ;;
	esac
	printf '%s %s\n' "$number" "$volume_name" >"$volume_record.new"
	mv -f "$volume_record.new" "$volume_record"
	if [ "$present" != "$number" ]; then
		if [ "$type" = ext4 ]; then
			! marked || last_block </dev/zero
			# 4 to 7 is damage. From 8 on the check could not run, as on an older system, and the kernel decides.
			said=$(e2fsck -p "$device" 2>&1) || [ $(($? / 4)) -ne 1 ] || fail "the file system on $disk is damaged. Repair it with e2fsck: $said"
		fi
		mkdir -p "$volume_dir"
		said=$(mount -t "$type" -o "noatime,nodev,nosuid,$options" "$device" "$volume_dir" 2>&1) || fail "cannot mount $disk: $said"
	fi
	dir=$volume_dir
	# Through this link, units name the same path on every architecture, and never another's programs.
	architecture=$(uname -m)
	mkdir -p "$dir/programs/$architecture"
	[ "$(readlink "$dir/programs/native")" = "$architecture" ] || ln -sfn "$architecture" "$dir/programs/native"
}
