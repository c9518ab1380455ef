# measure prints the bytes of the mounted disk, and those of its file system if the tools to tell are there.
measure() {
	echo $(($(cat "/sys/dev/block/$volume_number/size") * 512))
	node=$(sed -n "s/^[^ ]* [^ ]* $volume_number .* - [^ ]* \\([^ ]*\\) .*/\\1/p" /proc/self/mountinfo | head -n 1)
	type=$(stat -f -c %T "$dir")
	if [ "$type" = xfs ]; then
		# shellcheck disable=SC2046 # the two numbers are meant to become two arguments
		set -- $(xfs_growfs -n "$dir" 2>/dev/null | sed -n 's/^data .*bsize=\([0-9]*\) *blocks=\([0-9]*\).*/\1 \2/p')
	else
		# shellcheck disable=SC2046 # the two numbers are meant to become two arguments
		set -- $(dumpe2fs -h "$node" 2>/dev/null | sed -n 's/^Block \(count\|size\): *//p')
	fi
	[ $# -ne 2 ] || echo $(($1 * $2))
}
