# Runs the agent under systemd, so that it has the same credentials as on its schedule, and prints the outcome.
need_volume
rm -f "$dir/agent/safety.json"
said=$(systemctl start "$job-safety.service" 2>&1) || systemctl reset-failed "$job-safety.service" 2>/dev/null || true
cat "$dir/agent/safety.json" 2>/dev/null || fail "the agent left no result. $said"
