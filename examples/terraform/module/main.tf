terraform {
  required_version = ">= 1.4"
}

locals {
  # These enter the state only when set, so that a state without them shows no change.
  optional = {
    GATE_FIX_PDB = join(",", var.fix_pdb)
    GATE_SURGE   = var.surge ? "true" : ""
    GATE_ALLOW   = join(",", var.allow)
    GATE_CONFIG  = var.config

    GATE_SURGE_FIRST = var.surge_first ? "true" : ""

    GATE_DELETE_LOAD_BALANCERS = var.delete_load_balancers ? "true" : ""
    GATE_DELETE_VOLUMES        = var.delete_volumes ? "true" : ""
    GATE_DELETE_NODE_CLAIMS    = var.delete_node_claims ? "true" : ""
    GATE_EXCLUDE_NAMESPACES    = join(",", var.exclude_namespaces)
    GATE_SKIP_DRAIN            = var.skip_drain ? "true" : ""
  }

  values = merge({ for name, value in local.optional : name => value if value != "" }, {
    GATE_KUBECONFIG           = var.kubeconfig
    GATE_CONTEXT              = var.context
    GATE_CLUSTER_UID          = var.cluster_uid
    GATE_POOL                 = var.pool
    GATE_SELECTOR             = var.selector
    GATE_ALL_NODES            = tostring(var.all_nodes)
    GATE_MODE                 = var.mode
    GATE_FIX                  = tostring(var.fix)
    GATE_FORCE                = tostring(var.force)
    GATE_DELETE_EMPTYDIR_DATA = tostring(var.delete_emptydir_data)
    GATE_TIMEOUT              = var.timeout
  })
}

# This is no provisioner of the gate's, because a failure would taint that, and Terraform skips a tainted gate.
resource "terraform_data" "check" {
  count = var.check_on_create ? 1 : 0

  triggers_replace = [terraform_data.gate.id, var.kubeconfig, var.context, var.cluster_uid, var.pool, var.selector, var.all_nodes]

  provisioner "local-exec" {
    interpreter = ["sh"]
    command     = "${path.module}/gate.sh"
    environment = merge(local.values, { GATE_CHECK = "true" })
  }
}

resource "terraform_data" "gate" {
  # A destroy provisioner may read only self, so its values go through the state.
  input = local.values

  triggers_replace = var.triggers_replace

  lifecycle {
    precondition {
      condition     = length([for given in [var.pool != "", var.selector != "", var.all_nodes] : given if given]) == 1
      error_message = "Set exactly one of pool, selector and all_nodes."
    }

    # Another cluster may have a pool of the same name, so the current context is not good enough.
    precondition {
      condition     = var.kubeconfig != "" || var.context != "" || var.cluster_uid != ""
      error_message = "Name the cluster with context, cluster_uid or kubeconfig."
    }

    precondition {
      condition     = !(var.delete_load_balancers || var.delete_volumes || var.delete_node_claims) || (var.mode == "teardown" && var.all_nodes)
      error_message = "The inputs that release cloud resources need mode = \"teardown\" and all_nodes = true."
    }

    precondition {
      condition     = !var.surge_first || var.mode == "drain"
      error_message = "surge_first needs mode = \"drain\", since a teardown keeps no workload up."
    }

    precondition {
      condition     = !(var.delete_volumes || var.delete_node_claims) || var.cluster_uid != ""
      error_message = "Set cluster_uid, since delete_volumes and delete_node_claims cannot be undone."
    }
  }

  provisioner "local-exec" {
    when = destroy
    # Without -c the path is one argument, whatever is in it.
    interpreter = ["sh"]
    command     = "${path.module}/gate.sh"
    environment = merge(self.input, { GATE_CHECK = "false" })
  }
}
