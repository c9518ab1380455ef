# Fails if the member could not start. etcd parses every flag before it acts on --version.
user=$1 version=$2 program_source=$3
shift 3

need_open() {
	closed=$(closed_to "$user" "$2")
	[ -z "$closed" ] || fail "the member runs as the user $user, who cannot get to $1: $closed is closed to it. Choose another folder, or run: chmod o+x $closed"
}

need_open "data_dir $dir" "$dir"
need_open "$program_source" "$1"
said=$(bare "$@" --version 2>&1) || fail "etcd $version does not accept flags: $(printf '%s\n' "$said" | head -n 1)"
