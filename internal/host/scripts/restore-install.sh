need_volume
seeded=$1 outdated_file=$2
work=$dir/restore/seed
[ "$(cat "$work/data/member/seeded")" = "$seeded" ] || fail "the restored data in $work is gone"
[ -z "$(ls -A "$dir/data" 2>/dev/null)" ] || set_aside "$dir/data" before-restore
rm -rf "$dir/data" ${outdated_file:+"$dir/$outdated_file"}
mv "$work/data" "$dir/data"
rm -rf "$dir/restore"
flush "$dir"
