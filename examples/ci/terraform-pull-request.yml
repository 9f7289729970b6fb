# Copy to .github/workflows/. It says in a comment whether a pull request's apply would hang or cause an outage.
# The runner needs terraform, drainguard and gh, the cloud's credentials, and a kubeconfig with the
# permissions in examples/rbac/plan.yaml. A plan runs the pull request's code, so do not use this for forks.
name: terraform-drain

on:
  pull_request:

permissions:
  contents: read
  pull-requests: write

defaults:
  run:
    # Naming the shell turns on pipefail.
    shell: bash

jobs:
  plan:
    runs-on: [self-hosted, linux]
    env:
      DRAINGUARD_CONTEXT: production
    steps:
      - uses: actions/checkout@v4
      - run: terraform init -input=false
      - env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.number }}
        run: |
          # A plan has credentials in it, so it is piped, and no copy outlives the step.
          trap 'rm -f "$RUNNER_TEMP/tfplan"' EXIT
          terraform plan -input=false -out="$RUNNER_TEMP/tfplan"
          code=0
          terraform show -json "$RUNNER_TEMP/tfplan" |
            drainguard plan --terraform-plan - --output markdown >"$RUNNER_TEMP/report.md" || code=$?
          if [ ! -s "$RUNNER_TEMP/report.md" ]; then
            echo "drainguard could not judge this plan. The log of the check says why." >"$RUNNER_TEMP/report.md"
          fi
          gh pr comment "$PULL_REQUEST" --edit-last --create-if-none --body-file "$RUNNER_TEMP/report.md"
          exit "$code"
