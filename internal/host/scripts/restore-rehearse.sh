# Starts a scratch etcd on rehearsal data, prints the hash of its keys, and removes it all.
# It listens on sockets in a private folder, and is a cluster of its own.
etcd=$1 trust=$2
work=$dir/restore/$3
pid=
trap '[ -z "$pid" ] || kill -9 "$pid" 2>/dev/null; rm -rf "$work"; rmdir "$dir/restore" 2>/dev/null || true' EXIT
trap 'exit 1' HUP INT TERM PIPE
cd "$work"
: >etcd.log
bare "$etcd" --name scratch --data-dir data --quota-backend-bytes -1 --initial-cluster scratch=unix://peer:0 \
	--listen-client-urls unixs://localhost:0 --advertise-client-urls unixs://localhost:0 \
	--listen-peer-urls unix://peer:0 --initial-advertise-peer-urls unix://peer:0 \
	--cert-file "$dir/tls/server.pem" --key-file "$dir/tls/server.pem" --trusted-ca-file "$trust" --client-cert-auth >>etcd.log 2>&1 </dev/null &
pid=$!
await_scratch
# TLS is only for logging in as root. The socket is our own, and a CA with name constraints may not sign for localhost.
said=$(bare "${etcd}ctl" --endpoints unixs://localhost:0 --cacert "$trust" --cert "$dir/tls/admin.pem" --key "$dir/tls/admin.pem" \
	--insecure-skip-tls-verify --command-timeout 10m --write-out json endpoint hashkv 2>ctl.log) || fail "$(tail -n 2 ctl.log)"
printf '%s' "$said"
