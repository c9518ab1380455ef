# need_address IP ADVICE fails if etcd could not bind the address. Without the ip command, only etcd itself can tell.
need_address() {
	family=ipv4
	case $1 in *:*) family=ipv6 ;; esac
	[ "$(cat "/proc/sys/net/$family/ip_nonlocal_bind" 2>/dev/null)" = 0 ] && command -v ip >/dev/null || return 0
	case $(ip route get "$1" 2>/dev/null) in
	local\ *) ;;
	*) fail "the member cannot listen on $1, because its machine does not have that address. $2" ;;
	esac
}
