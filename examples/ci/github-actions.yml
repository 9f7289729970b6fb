# Copy to .github/workflows/. Each night, a runner that can reach the cluster saves a snapshot of it.
# Pull requests are judged against that, so their runners need no credentials.
name: drainable

on:
  pull_request:
  # A cluster stops being drainable without any commit, so ask before the maintenance window does.
  schedule:
    - cron: "17 5 * * 1-5"

permissions:
  contents: read

defaults:
  run:
    # Naming the shell turns on pipefail. Without it tee would hide the verdict.
    shell: bash

jobs:
  audit:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      # A pull request can restore the caches of the default branch, on which the schedule runs.
      - uses: actions/cache/restore@v4
        with:
          path: cluster.json.gz
          key: cluster-
          restore-keys: cluster-
          fail-on-cache-miss: true
      - uses: drainguard/drainguard@main
        with:
          change: manifests
          snapshot: cluster.json.gz

  # Its runner needs drainguard on the PATH, and a kubeconfig with the permissions in examples/rbac/plan.yaml.
  plan:
    if: github.event_name == 'schedule'
    runs-on: [self-hosted, linux]
    env:
      DRAINGUARD_CONTEXT: production
      DRAINGUARD_POOL: apps
    steps:
      - run: drainguard snapshot cluster.json.gz
      - uses: actions/cache/save@v4
        with:
          path: cluster.json.gz
          key: cluster-${{ github.run_id }}
      - run: drainguard plan --assume-replacements --output markdown | tee -a "$GITHUB_STEP_SUMMARY"
