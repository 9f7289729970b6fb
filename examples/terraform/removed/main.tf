# Put this in place of the block of module "drain_apps" when you delete that block. Without it,
# Terraform forgets the gate's provisioner, and removes the pool with the pods on it.
# It needs Terraform 1.9 or OpenTofu 1.10. After the apply, it can go too.
removed {
  from = module.drain_apps.terraform_data.gate

  lifecycle {
    destroy = true
  }

  provisioner "local-exec" {
    when        = destroy
    interpreter = ["sh"]
    # The path to the module's folder, which has to stay until the apply is over.
    command     = "../module/gate.sh"
    environment = self.input
  }
}
