# The stop takes the place of a restart that is under way. Without it, systemd would start the killed member again.
said=$(systemctl stop --no-block "$unit" 2>&1) || fail "$said"
# This fails if the member has exited already.
systemctl kill --signal=KILL "$unit" 2>/dev/null || true
