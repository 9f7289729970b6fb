output "id" {
  description = "Whatever refers to this is destroyed before the gate runs."
  value       = terraform_data.gate.id
}
