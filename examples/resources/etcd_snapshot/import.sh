# The ID is the URL or path of one snapshot. Its .manifest.json file must be beside it.
terraform import etcd_snapshot.release s3://example-backups/main/main-20270115T120000Z-manual-k3x7m2qa.db
