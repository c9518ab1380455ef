# If the resource has no cluster argument, the import uses the provider's endpoints.
terraform import etcd_key.region /shared/region

# If the resource has a cluster argument, put ref: before the ID. The next apply completes the import.
terraform import etcd_key.region ref:/shared/region

# To keep the value out of state, add write-only: before the key.
terraform import etcd_key.token ref:write-only:/app/token
