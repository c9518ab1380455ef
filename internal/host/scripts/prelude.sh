# Runs before every script, with the member's folder as the first argument.
set -eu
dir=$1
shift

fail() {
	printf '%s\n' "$*" >&2
	exit 1
}

# section NAME starts a part of the output. The caller sets boundary to a random word.
section() { printf '\n%s %s\n' "$boundary" "$1"; }

# show NAME FILE prints a file as a section, if it exists.
show() {
	if [ -f "$2" ]; then
		section "$1"
		head -c 1048577 "$2"
	fi
}

flush() { sync "$@" 2>/dev/null || sync; }

# put PATH MODE OWNER SIZE replaces a file with the next SIZE bytes of input, all or nothing.
# It reads byte by byte, to leave what follows. put_rest is the quicker way to take the end of the input.
put() { put_blocks "$1" "$2" "$3" "$4" 1; }
put_rest() { put_blocks "$1" "$2" "$3" "$4" 65536; }
put_blocks() {
	[ ! -e "$1.new" ] && [ ! -L "$1.new" ] || rm -f "$1.new"
	if ! said=$(umask 077 && exec dd bs="$5" count="$4" of="$1.new" 2>&1); then
		rm -f "$1.new"
		fail "cannot write $1: $(printf '%s\n' "$said" | head -n 1)"
	fi
	[ "$(wc -c <"$1.new")" -eq "$4" ] || fail "the transfer of $1 was cut short"
	[ -z "$3" ] || chown "$3:" "$1.new"
	chmod "$2" "$1.new"
	flush "$1.new"
	mv -f "$1.new" "$1"
}

# load_unit UNIT STALE has systemd know a unit's file, and forget its last failure. STALE is empty unless the file was replaced.
# A reload reads every unit of the machine again. A new or unchanged unit can do without, if systemd agrees.
load_unit() {
	says() { case $unit_state in *"$1"*) ;; *) return 1 ;; esac }
	unit_state=$(systemctl show --property LoadState --property NeedDaemonReload --property ActiveState "$1") || unit_state=
	{ [ -z "$2" ] && says LoadState=loaded && says NeedDaemonReload=no; } || systemctl daemon-reload
	says ActiveState=inactive || systemctl reset-failed "$1" 2>/dev/null || true
}

# enable_unit UNIT does without the reload that systemctl enable makes.
enable_unit() {
	wants=/etc/systemd/system/multi-user.target.wants
	[ -L "$wants/$1" ] || { mkdir -p "$wants" && ln -sf "/etc/systemd/system/$1" "$wants/$1"; }
}

# set_aside PATH LABEL moves data out of etcd's way and keeps it.
set_aside() {
	mkdir -p "$dir/set-aside"
	chmod 700 "$dir/set-aside"
	mv "$1" "$(mktemp -d "$dir/set-aside/$(date -u +%Y%m%dT%H%M%SZ)-$2-XXXX")/data"
}

# A script calls need_volume before it writes into the folder, and keep_units after it changes the member's units.
# Both matter only on a volume.
need_volume() { :; }
keep_units() { :; }

# bare PROGRAM ARGS replaces the shell, with no environment. On its own, env would take a path with "=" in it for a variable.
bare() { exec env -i /bin/sh -c 'exec "$@"' sh "$@"; }
