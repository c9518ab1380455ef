# Prints the name of the last write-ahead log file that begins at or before $index, and then that file, compressed.
# A file is named SEQUENCE-FIRST_INDEX.wal, in hexadecimal.
need_volume
log=
for file in "$dir"/data/member/wal/????????????????-????????????????.wal; do
  first=${file##*-}
  if [ -f "$file" ] && [ "$((0x${first%.wal}))" -le "$index" ]; then log=$file; fi
done
[ -n "$log" ] || fail "$dir/data holds no write-ahead log"
echo "${log##*/}"
gzip -1c <"$log"
