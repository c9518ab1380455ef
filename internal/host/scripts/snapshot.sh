# Saves a snapshot beside the member, prints its path, and keeps the three newest.
etcdctl=$1 url=$2 trust=$3 version=$4
[ -x "$etcdctl" ] || fail "$etcdctl is missing, and it takes the snapshot"
umask 077
mkdir -p "$dir/snapshots"
file=$dir/snapshots/$(date -u +%Y%m%dT%H%M%SZ)-etcd-$version.db
trap 'rm -f "$file.part"' EXIT
said=$(bare "$etcdctl" --endpoints "$url" --cacert "$trust" --cert "$dir/tls/admin.pem" --key "$dir/tls/admin.pem" snapshot save "$file" 2>&1) ||
	fail "$(printf '%s\n' "$said" | tail -n 1)"
set -- "$dir"/snapshots/*Z-etcd-*.db
while [ $# -gt 3 ]; do
	rm -f "$1"
	shift
done
printf '%s' "$file"
