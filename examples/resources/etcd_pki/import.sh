# For your own CA, give any host of the cluster, and then a file for each PEM argument that the resource sets.
terraform import etcd_pki.main 10.0.1.5,ca_cert_pem=ca.pem,ca_key_pem=ca-key.pem

# For a generated CA, give a JSON file with a copy of its authority attribute.
# The pki argument of an etcd_cluster, in this state or an earlier one, is such a copy.
terraform import etcd_pki.main authority=authority.json
