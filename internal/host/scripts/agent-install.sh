# Reads the unit and the record of the installation from the input. The arguments are their sizes.
need_volume
remove_timers
stale=
[ ! -e "$agent_file" ] || stale=yes
put "$agent_file" 644 '' "$1"
mkdir -p "$dir/service"
put_rest "$dir/service/installed.json" 644 '' "$2"
load_unit "$agent" "$stale"
enable_unit "$agent"
keep_units
systemctl restart "$agent" 2>/dev/null || fail "the agent does not start: $(journalctl --quiet --unit "$agent" --output cat --lines 5)"
complaint=$(agent_complaint)
[ -z "$complaint" ] || fail "$complaint"
