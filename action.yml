name: drainguard
description: Fail a pull request whose manifests would stop a node drain in the cluster that they will land in.

inputs:
  change:
    description: The files or folders with the rendered manifests, one on each line.
    required: true
  snapshot:
    description: A file from drainguard snapshot, to judge against instead of a live cluster.
  context:
    description: The kubeconfig context of the cluster. Give this or a snapshot.
  default-namespace:
    description: The namespace of the objects that name none.
  config:
    description: The path of a drainguard config file, such as one with exceptions.
  fail-on:
    description: The severity that fails the step, which is blocker or warning. The default is blocker.

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        cache: false
    - shell: bash
      run: go build -C "$GITHUB_ACTION_PATH" -o "$RUNNER_TEMP/drainguard" ./cmd/drainguard
    - shell: bash
      # The inputs reach the script as variables, so that none is read as shell.
      env:
        CHANGE: ${{ inputs.change }}
        SNAPSHOT: ${{ inputs.snapshot }}
        CONTEXT: ${{ inputs.context }}
        NAMESPACE: ${{ inputs.default-namespace }}
        CONFIG: ${{ inputs.config }}
        FAIL_ON: ${{ inputs.fail-on }}
      run: PATH="$RUNNER_TEMP:$PATH" bash "$GITHUB_ACTION_PATH/examples/ci/action.sh"
