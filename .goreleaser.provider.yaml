# The Terraform provider, in the registry's layout. The registry takes releases only from a repository of this name.
version: 2
project_name: terraform-provider-drainguard
dist: dist/provider

builds:
  - main: ./cmd/terraform-provider-drainguard
    binary: "{{ .ProjectName }}_v{{ .Version }}"
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [zip]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE]

checksum:
  name_template: "{{ .ProjectName }}_{{ .Version }}_SHA256SUMS"
  extra_files: &manifest
    - glob: cmd/terraform-provider-drainguard/manifest.json
      name_template: "{{ .ProjectName }}_{{ .Version }}_manifest.json"

signs:
  - artifacts: checksum
    args: [--batch, --local-user, "{{ .Env.GPG_FINGERPRINT }}", --output, "${signature}", --detach-sign, "${artifact}"]

release:
  github: {owner: drainguard, name: terraform-provider-drainguard}
  draft: true
  disable: '{{ isEnvSet "SKIP_RELEASE" }}'
  extra_files: *manifest
