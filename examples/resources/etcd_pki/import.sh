# For your own CA, give any host of the cluster, and then a file for each PEM argument that the resource sets.
terraform import etcd_pki.main 10.0.1.5,ca_cert_pem=ca.pem,ca_key_pem=ca-key.pem

# For a signer, give any host of the cluster, and the signer's arguments. Add ca_cert_pem=FILE if the resource sets it.
terraform import etcd_pki.main 10.0.1.5,vault_mount=etcd-pki,vault_role=etcd # and perhaps vault_issuer=NAME
terraform import etcd_pki.main 10.0.1.5,aws_kms_key_id=alias/etcd-ca

# For a generated CA, give a JSON file with a copy of its authority attribute.
# The pki argument of an etcd_cluster, in this state or an earlier one, is such a copy.
terraform import etcd_pki.main authority=authority.json
