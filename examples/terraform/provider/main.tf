# Replaces a pool in one apply, with no workload ever a pod short:
#
#   terraform apply -var vm_size=Standard_D8s_v5
#
# The order is the new pool, its gate, the old pool's gate, which drains, and then the old pool.

terraform {
  required_providers {
    azurerm = {
      source  = "hashicorp/azurerm"
      version = "~> 4.0"
    }
    drainguard = {
      source = "drainguard/drainguard"
    }
  }
}

provider "azurerm" {
  features {}
}

# This block refers to no resource, or Terraform could remove the pool before the gate has run.
provider "drainguard" {
  exec {
    command = "kubelogin"
    args    = ["get-token", "--login", "azurecli", "--server-id", var.aks_server_id]
  }
}

variable "aks_server_id" {
  description = "The application ID of AKS in Entra ID, as in the kubeconfig that az writes."
  type        = string
}

variable "resource_group" {
  type = string
}

variable "cluster" {
  type = string
}

variable "vm_size" {
  type    = string
  default = "Standard_D4s_v5"
}

# A resource works as well.
data "azurerm_kubernetes_cluster" "this" {
  resource_group_name = var.resource_group
  name                = var.cluster
}

resource "azurerm_kubernetes_cluster_node_pool" "apps" {
  # Two pools exist side by side, so each size needs its own name.
  name                  = "apps${substr(sha1(var.vm_size), 0, 6)}"
  kubernetes_cluster_id = data.azurerm_kubernetes_cluster.this.id
  vm_size               = var.vm_size
  node_count            = 2

  lifecycle {
    create_before_destroy = true
  }
}

resource "drainguard_gate" "apps" {
  host                   = data.azurerm_kubernetes_cluster.this.kube_config[0].host
  cluster_ca_certificate = base64decode(data.azurerm_kubernetes_cluster.this.kube_config[0].cluster_ca_certificate)

  pool             = azurerm_kubernetes_cluster_node_pool.apps.name
  triggers_replace = azurerm_kubernetes_cluster_node_pool.apps.id
  fix              = true
  surge_first      = true

  lifecycle {
    create_before_destroy = true
  }
}
