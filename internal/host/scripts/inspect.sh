boundary=$1 binary_dir=$2
shift 2

if [ -d "$dir" ]; then
	section folder
	cd "$dir"
	pwd -P
	cd /
elif [ -e "$dir" ]; then
	section obstacle
	echo 'it is not a folder'
fi
if [ -d "$dir/member" ]; then
	section foreign
	section obstacle
	echo 'it holds the data of an etcd that the provider did not set up. To take its cluster over, create the etcd_cluster with an adopt block'
fi
[ ! -f "$dir/handover" ] || section handover
note marker marker.json
note launch launch.json
for name in server peer admin group-issuer; do
	note "$name" "tls/$name.pem"
done
note login tls/login.json
note revoked tls/revoked.crl
note applied-trust tls/applied.json
for entry in "$dir/tls/issuers.pem" "$dir"/tls/trust-*.pem; do
	note cas "tls/${entry##*/}"
done
section clock
[ ! -d "$dir/tls" ] || date +%s || true

section data
for entry in "$dir"/data/member/wal/*.wal; do
	[ ! -e "$entry" ] || echo whole
done
for entry in "$dir"/data/*; do
	[ ! -e "$entry" ] || echo partial
done
for entry in "$dir"/data/member/snap/*.snap; do
	[ ! -e "$entry" ] || echo snapshot
done
section size
[ ! -d "$dir/data" ] || du -sk "$dir/data" 2>/dev/null || true

section staged
if [ -n "$binary_dir" ]; then
	"$binary_dir/etcd" --version 2>/dev/null | sed -n 's/^etcd Version: //p'
else
	for root; do
		for entry in "$root"/*/etcd; do
			[ ! -x "$entry" ] || { entry=${entry%/etcd} && echo "${entry##*/}"; }
		done
	done
fi
