# If the resource has no cluster argument, the import uses the provider's endpoints.
terraform import etcd_role.app app

# If the resource has a cluster argument, put ref: before the ID. The next apply completes the import.
terraform import etcd_role.app ref:app
