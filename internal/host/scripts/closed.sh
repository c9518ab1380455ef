# closed_to USER PATH prints a file or folder, at or above the path, that the user may not run or enter.
closed_to() (
	user=$1
	[ -n "$user" ] || exit 0
	set -- "$2" "$(readlink -m "$2")"
	for path; do
		while path=${path%/*} && [ -n "$path" ]; do set -- "$path" "$@"; done
	done
	find -H "$@" -prune ! -perm -001 2>/dev/null | while IFS= read -r path; do
		# Every write opens the member's own folder.
		[ ! "$path" -ef "$dir" ] || continue
		# An owner, a group or an ACL may still let the user through. Until it exists, nobody stands in for it.
		as=65534:65534
		! getent group "$user" >/dev/null || as=65534:$user
		! id "$user" >/dev/null 2>&1 || as=$user
		chroot --userspec="$as" / test -x "$path" 2>/dev/null || [ $? -ne 1 ] || { printf '%s' "$path" && break; }
	done
)
