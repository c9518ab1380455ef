# The ID is the member's host, in the same form as the import ID of an etcd_host.
terraform import etcd_member.far 10.9.0.5

# Or give any host of the cluster, a comma and the member's name.
terraform import etcd_member.far 10.0.1.5,far
