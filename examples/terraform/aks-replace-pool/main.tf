# Replaces a pool in one apply: the new pool is made first, and AKS then drains the old one.
#
#   terraform plan -var vm_size=Standard_D8s_v5 -out=tfplan
#   terraform show -json tfplan | drainguard fix --terraform-plan - --yes -- terraform apply tfplan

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

variable "cluster_id" {
  type = string
}

variable "vm_size" {
  type    = string
  default = "Standard_D4s_v5"
}

resource "azurerm_kubernetes_cluster_node_pool" "apps" {
  # Two pools exist side by side, so each size needs its own name. AKS allows 12 characters.
  name                  = "apps${substr(sha1(var.vm_size), 0, 6)}"
  kubernetes_cluster_id = var.cluster_id
  vm_size               = var.vm_size
  node_count            = 2

  # Pods select this label, and not the pool's name, which changes.
  node_labels = {
    "example.com/role" = "apps"
  }

  lifecycle {
    create_before_destroy = true
  }
}
