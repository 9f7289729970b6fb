# Clears the budgets and stops the pods before Azure deletes any pool.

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

variable "location" {
  type = string
}

resource "azurerm_kubernetes_cluster" "this" {
  name                = "staging"
  dns_prefix          = "staging"
  location            = var.location
  resource_group_name = var.resource_group

  default_node_pool {
    name       = "system"
    vm_size    = "Standard_D4s_v5"
    node_count = 2
  }

  identity {
    type = "SystemAssigned"
  }
}

resource "azurerm_kubernetes_cluster_node_pool" "apps" {
  name                  = "apps"
  kubernetes_cluster_id = azurerm_kubernetes_cluster.this.id
  vm_size               = "Standard_D4s_v5"
  node_count            = 3
}

# Give Helm releases and Kubernetes resources depends_on = [module.teardown].
# They are then uninstalled first, while their controllers still run.
module "teardown" {
  source = "../module"

  mode             = "teardown"
  all_nodes        = true
  context          = azurerm_kubernetes_cluster.this.name
  triggers_replace = azurerm_kubernetes_cluster.this.id

  # List every pool, or Terraform deletes it while the gate is still running.
  depends_on = [azurerm_kubernetes_cluster_node_pool.apps]
}
