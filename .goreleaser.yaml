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

# ko builds the image with no daemon, on its default base, which has CA certificates and no shell.
kos:
  - disable: '{{ not (isEnvSet "KO_DOCKER_REPO") }}'
    # KO_DOCKER_REPO takes this name's place.
    repositories: [drainguard]
    bare: true
    tags: ["v{{ .Version }}"]
    platforms: [linux/amd64, linux/arm64]
    user: "65532:65532"
    sbom: none
    creation_time: "{{ .CommitTimestamp }}"

checksum:
  name_template: checksums.txt

release:
  github: {owner: drainguard, name: drainguard}
  draft: true
  disable: '{{ isEnvSet "SKIP_RELEASE" }}'

# Writes dist/krew/drainguard.yaml. Submit it to an index once the release that it names is public.
krews:
  - name: drainguard
    skip_upload: true
    url_template: https://github.com/drainguard/drainguard/releases/download/{{ .Tag }}/{{ .ArtifactName }}
    repository: {owner: drainguard, name: krew-index}
    homepage: https://github.com/drainguard/drainguard
    short_description: Make node drains and teardowns finish, safely
    description: |
      Says beforehand whether a drain will finish, and why not. With consent it
      holds generated PodDisruptionBudgets out of the way, drains the nodes, and
      puts everything back.
