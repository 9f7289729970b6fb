variable "kubeconfig" {
  description = "Path of the kubeconfig, never its contents. Empty means KUBECONFIG or ~/.kube/config."
  type        = string
  default     = ""
  nullable    = false

  validation {
    condition     = length(regexall("[\\n{]", var.kubeconfig)) == 0
    error_message = "Give the path of a kubeconfig. Its contents would put credentials in the state."
  }
}

variable "context" {
  description = "The kubeconfig context of the cluster."
  type        = string
  default     = ""
  nullable    = false
}

variable "cluster_uid" {
  description = "UID of the cluster's kube-system namespace. Any other cluster is refused."
  type        = string
  default     = ""
  nullable    = false
}

variable "pool" {
  description = "The node pool to empty. Set one of pool, selector and all_nodes."
  type        = string
  default     = ""
  nullable    = false
}

variable "selector" {
  description = "A label selector for the nodes to empty."
  type        = string
  default     = ""
  nullable    = false
}

variable "all_nodes" {
  description = "Empty every node."
  type        = bool
  default     = false
  nullable    = false
}

variable "mode" {
  description = "drain moves the pods to other nodes. teardown suspends their budgets, for a cluster that is going away."
  type        = string
  default     = "drain"
  nullable    = false

  validation {
    condition     = contains(["drain", "teardown"], var.mode)
    error_message = "The mode is drain or teardown."
  }
}

variable "fix" {
  description = "Consent to change generated PodDisruptionBudgets for the length of the drain."
  type        = bool
  default     = false
  nullable    = false
}

variable "fix_pdb" {
  description = "PodDisruptionBudgets, each as NAMESPACE/NAME, that may be changed for the length of the drain, whoever made them."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for pdb in var.fix_pdb : can(regex("^[^/, ]+/[^/, ]+$", pdb))])
    error_message = "Write each PodDisruptionBudget as NAMESPACE/NAME."
  }
}

variable "surge" {
  description = "Consent to start an extra pod, so that a PodDisruptionBudget need not be weakened."
  type        = bool
  default     = false
  nullable    = false
}

variable "surge_first" {
  description = "Consent to start each new pod before the old one goes, wherever that is safe. It implies surge."
  type        = bool
  default     = false
  nullable    = false
}

variable "allow" {
  description = "Blockers to accept, each as RULE, RULE:NAMESPACE or RULE:NAMESPACE/NAME."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for exception in var.allow : can(regex("^[a-z-]+(:[^/:, ]+(/[^/:, ]+)?)?$|^volume-released:/[^/:, ]+$", exception))])
    error_message = "Write each exception as RULE, RULE:NAMESPACE or RULE:NAMESPACE/NAME."
  }
}

variable "config" {
  description = "Path of a drainguard config file. It is read at destroy time, so edits to it count without an apply."
  type        = string
  default     = ""
  nullable    = false

  validation {
    condition     = length(regexall("[\\n{]", var.config)) == 0
    error_message = "Give the path of the file, not its contents."
  }
}

variable "force" {
  description = "Evict pods that no controller replaces."
  type        = bool
  default     = false
  nullable    = false
}

variable "delete_emptydir_data" {
  description = "Evict pods that have emptyDir volumes."
  type        = bool
  default     = false
  nullable    = false
}

variable "timeout" {
  description = "The limit for the whole run. Terraform sets none on a provisioner."
  type        = string
  default     = "30m"
  nullable    = false

  validation {
    condition     = can(timeadd("2000-01-01T00:00:00Z", var.timeout)) && !startswith(var.timeout, "-")
    error_message = "The timeout is a length of time such as 30m or 1h30m."
  }
}

variable "triggers_replace" {
  description = "When this changes, the gate runs with its old values. Pass the ID of the pool that it guards, or in a teardown that of the cluster."
  type        = any
  default     = null
}

variable "delete_load_balancers" {
  description = "In a teardown of all nodes, first delete the Services, Ingresses and Gateways that have load balancers. There is no undo, so the destroy needs DRAINGUARD_ALLOW_TEARDOWN."
  type        = bool
  default     = false
  nullable    = false
}

variable "delete_volumes" {
  description = "Likewise delete the claims of cloud disks, with their data. It needs cluster_uid."
  type        = bool
  default     = false
  nullable    = false
}

variable "delete_node_claims" {
  description = "Likewise delete Karpenter's NodePools and machines. It needs cluster_uid."
  type        = bool
  default     = false
  nullable    = false
}

variable "exclude_namespaces" {
  description = "Namespaces whose PodDisruptionBudgets and cloud resources a teardown leaves alone."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "skip_drain" {
  description = "In a teardown, leave the pods running, for a destroy that still needs them."
  type        = bool
  default     = false
  nullable    = false
}

variable "check_on_create" {
  description = "Check the program, the cluster, the nodes and the permissions when the gate is created or is given other nodes."
  type        = bool
  default     = true
  nullable    = false
}
