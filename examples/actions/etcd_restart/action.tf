# Run it with: terraform apply -invoke=action.etcd_restart.main
action "etcd_restart" "main" {
  config {
    cluster = etcd_cluster.main.ref
  }
}

# Or have an ordinary apply run the action whenever this input changes.
resource "terraform_data" "restart" {
  input = "2026-03-01"

  lifecycle {
    action_trigger {
      events  = [after_update]
      actions = [action.etcd_restart.main]
    }
  }
}
