# The ID is any one of the cluster's hosts: [USER@]ADDRESS[:SSH_PORT][/DATA_DIR], or local:DIRECTORY.
terraform import etcd_cluster.main 10.0.1.5
