# Begins an inspection, which runs before every step. Starting a program takes longer than all else in it,
# so the files are only noted along the way, and one head reads them all at the end.
noted=

# note NAME FILE adds a file to a section, if it exists by then. FILE is absolute, or else in the member's folder.
note() {
	case $2 in
	*[!A-Za-z0-9/._-]*) ;; # not a file of ours, and head might quote its name
	*) noted="$noted $1 $2" ;;
	esac
}

# With /dev/null there are always two files, and then head names each.
# shellcheck disable=SC2086 # the words have no spaces
read_noted() {
	files=/dev/null
	set -- $noted
	while [ $# -gt 0 ]; do
		case $2 in /*) path=$2 ;; *) path=$dir/$2 ;; esac
		if [ -f "$path" ]; then
			section "file $1 $2"
			files="$files $2"
		fi
		shift 2
	done
	[ ! -d "$dir" ] || cd "$dir"
	section files
	head -c 1048577 $files
}
