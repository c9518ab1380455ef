# Reads a unit and a setup from the input, runs the agent once under systemd with them, and prints the outcome.
# The unit is a passing one, so a schedule that works stays as it is until the new one has been seen to.
need_volume
unit=$job-check.service
trap 'rm -f "/run/systemd/system/$unit" "$dir/agent/check.json" "$dir/agent/checked.json"' EXIT
mkdir -p "$dir/agent"
rm -f "$dir/agent/checked.json"
put "/run/systemd/system/$unit" 644 '' "$1"
put "$dir/agent/check.json" 644 '' "$2"
systemctl daemon-reload
said=$(systemctl restart "$unit" 2>&1) || systemctl reset-failed "$unit" 2>/dev/null || true
cat "$dir/agent/checked.json" 2>/dev/null || fail "the agent left no result. $said"
