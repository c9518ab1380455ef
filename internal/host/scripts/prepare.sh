# Names the platform, and picks a folder from which programs can run.
need_volume
user=$1
shift
uname -s
uname -m

for root; do
	# On a volume there is no other choice, and the check of the launch says what is closed.
	[ $# -eq 1 ] || [ -z "$(closed_to "$user" "$root")" ] || continue
	probe=$root/.probe.$$
	if mkdir -p "$root" 2>/dev/null && { printf '#!/bin/sh\n' >"$probe"; } 2>/dev/null && chmod 755 "$probe" && "$probe" 2>/dev/null; then
		rm -f "$probe"
		printf '%s\n' "$root"
		exit 0
	fi
	rm -f "$probe" 2>/dev/null || true
done
fail "no folder for etcd's programs: each of $* is full, read-only, mounted noexec or closed to the member's user. Install etcd yourself and set binary_dir"
