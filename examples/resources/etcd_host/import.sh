# The ID is [USER@]ADDRESS[:SSH_PORT][/DATA_DIR]. Give DATA_DIR only if it is outside /var/lib/etcd-member.
terraform import 'etcd_host.node["a"]' 10.0.1.5
terraform import 'etcd_host.node["b"]' admin@10.0.2.5:2222/srv/etcd

# If the host is down or shares its machine, give any host of the cluster, a comma and the member's name.
terraform import 'etcd_host.node["c"]' 10.0.1.5,c

# For a host with a local block, give its directory.
terraform import etcd_host.dev local:./etcd
