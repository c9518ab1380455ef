resource "etcd_agent" "main" {
  destination = "s3://${aws_s3_bucket.etcd.id}/agent"

  # After you upgrade the provider, raise this to upload its agent.
  # The cluster then replaces its instances, one at a time.
  triggers = { generation = "1" }
}
