# Empties one pool of an existing cluster before Azure deletes it.

terraform {
  required_providers {
    azurerm = {
      source  = "hashicorp/azurerm"
      version = "~> 4.0"
    }
  }
}

provider "azurerm" {
  features {}
}

variable "resource_group" {
  type = string
}

variable "cluster" {
  description = "The cluster's name, which az aks get-credentials also gives to its context."
  type        = string
}

variable "keep_pool" {
  description = "Set to false to delete the pool. Deleting the blocks below would skip the gate."
  type        = bool
  default     = true
}

data "azurerm_kubernetes_cluster" "this" {
  name                = var.cluster
  resource_group_name = var.resource_group
}

resource "azurerm_kubernetes_cluster_node_pool" "apps" {
  count = var.keep_pool ? 1 : 0

  name                  = "apps"
  kubernetes_cluster_id = data.azurerm_kubernetes_cluster.this.id
  vm_size               = "Standard_D4s_v5"
  node_count            = 3
}

# The gate refers to the pool, so it is created after it and destroyed before it.
module "drain_apps" {
  source = "../module"
  count  = var.keep_pool ? 1 : 0

  context          = var.cluster
  pool             = azurerm_kubernetes_cluster_node_pool.apps[0].name
  triggers_replace = azurerm_kubernetes_cluster_node_pool.apps[0].id
  fix              = true
}
