# Saves a snapshot beside the member, prints its path, and keeps the three newest.
# It tries each of the URLs. The input is a login, or an empty line, since every user can read a command line.
etcdctl=$1 trust=$2 version=$3
shift 3
read -r login
[ -x "$etcdctl" ] || fail "$etcdctl is missing, and it takes the snapshot"
umask 077
mkdir -p "$dir/snapshots"
file=$dir/snapshots/$(date -u +%Y%m%dT%H%M%SZ)-etcd-$version.db
trap 'rm -f "$file.part"' EXIT
with_login='read -r ETCDCTL_USER && export ETCDCTL_USER && exec "$@"'
for url; do
	! said=$(printf '%s\n' "$login" | bare /bin/sh -c "$with_login" sh "$etcdctl" --endpoints "$url" --cacert "$trust" \
		--cert "$dir/tls/admin.pem" --key "$dir/tls/admin.pem" snapshot save "$file" 2>&1) || break
done
[ -f "$file" ] || fail "$(printf '%s\n' "$said" | tail -n 1)"
set -- "$dir"/snapshots/*Z-etcd-*.db
while [ $# -gt 3 ]; do
	rm -f "$1"
	shift
done
printf '%s' "$file"
