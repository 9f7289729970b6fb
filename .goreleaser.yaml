version: 2
project_name: drainguard

builds:
  - main: ./cmd/drainguard
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version=v{{ .Version }}"]
    # With -trimpath, this makes a commit build to the same bytes each time.
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]

checksum:
  name_template: checksums.txt

release:
  github: {owner: drainguard, name: drainguard}
  draft: true

# Writes dist/krew/drainguard.yaml. Submit it to an index once the release that it names is public.
krews:
  - name: drainguard
    skip_upload: true
    repository: {owner: drainguard, name: krew-index}
    homepage: https://github.com/drainguard/drainguard
    short_description: Make node drains and teardowns finish, safely
    description: |
      Says beforehand whether a drain will finish, and why not. With consent it
      holds generated PodDisruptionBudgets out of the way, drains the nodes, and
      puts everything back.
