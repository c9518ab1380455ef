# Gives a snapshot a name under which later ones neither prune nor overwrite it, and prints its path.
kept=$dir/snapshots/$(date -u +%Y%m%dT%H%M%SZ)-$$-before-restore-etcd-$2.db
mv "$1" "$kept"
flush "$kept" "$dir/snapshots"
printf '%s' "$kept"
