
# systemd logs each line that it does not understand, secrets included. So it gets only the assignments of the user's file.
cat >"/etc/etcd-member/$name-environment.sh" <<'END_OF_SCRIPT'
umask 077
export LC_ALL=C
rm -f "$1"
[ -f /etc/default/etcd-agent ] || exit 0
tr -d '\r' </etc/default/etcd-agent | sed -nE -e '1s/^\xEF\xBB\xBF//' -e 's/^\s*(export\s+)?([A-Za-z_][A-Za-z0-9_]*)\s*=\s*/\2=/' \
	-e "s/^(\w+=(\"[^\"]*\"|'[^']*'|[^\"' \t]*))\s+#.*/\1/" -e '/^[A-Za-z_]\w*=[\t -~]*$/p' >"$1"
END_OF_SCRIPT
