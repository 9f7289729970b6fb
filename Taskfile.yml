version: "3"

tasks:
  default:
    silent: true
    cmd: task --list

  build:
    desc: Build ./drainguard
    cmd: go build -o drainguard ./cmd/drainguard

  test:
    desc: Run the unit tests and the lab's smoke set
    cmds:
      - go test ./...
      - go test -C test ./e2e -run Smoke

  test:lab:
    desc: Run the lab tests that need no build tag
    cmd: go test -C test -timeout 30m ./...

  test:unit:
    desc: Run the tests that need no cluster
    cmd: go test ./...

  test:1.29:
    desc: Run the lab tests on Kubernetes 1.29
    env: { LAB_KUBERNETES: "1.29" }
    cmd: go test -C test -timeout 30m ./e2e

  test:race:
    desc: Run the unit tests, and the lab tests of what writes, under the race detector
    env: { LAB_RACE: "1" }
    cmds:
      - go test -race ./...
      - go test -C test -timeout 60m ./e2e -run 'Drain|Fix|Surge|Handover|Watch|Restore|Teardown|Founding|Unreachable'

  test:differential:
    desc: Compare the planner with Kubernetes on many random clusters
    env: { LAB_SEEDS: "1-270" }
    cmd: go test -C test -timeout 90m -v ./e2e -run Differential

  test:sizing:
    desc: Make the pools that count=auto asks for, on many random clusters
    env: { LAB_SEEDS: "1-40" }
    cmd: go test -C test -timeout 30m -v ./e2e -run PoolSizes

  test:change:
    desc: Compare audit --change with really applying many random changes
    env: { LAB_SEEDS: "1-100" }
    cmd: go test -C test -timeout 30m -v ./e2e -run ChangeHas

  test:roll:
    desc: Roll many random clusters, and kill a roll after each of its writes
    env: { LAB_SEEDS: "1-150", LAB_SCALE: "1", LAB_PARALLEL: "4" }
    cmd: go test -C test -timeout 90m -v ./e2e -run 'RollThatIsPlanned|RollSurvives'

  test:faults:
    desc: Run drain, teardown and restore under many random mixes of faults
    env: { LAB_SEEDS: "1-250", LAB_PARALLEL: "5" }
    cmd: go test -C test -timeout 90m -v ./e2e -run RandomFaults

  test:recipes:
    desc: Run the recipes against the lab, with Terraform and then with OpenTofu
    cmds:
      - LAB_TERRAFORM=terraform go test -C test -count 1 -timeout 30m -tags recipes ./e2e -run Recipe
      - LAB_TERRAFORM=tofu go test -C test -count 1 -timeout 30m -tags recipes ./e2e -run Recipe

  test:browser:
    desc: Check the HTML page in headless Chromium
    cmd: go test -C test -timeout 30m -tags browser ./e2e -run Page

  test:karpenter:
    desc: Run drain and watch beside the real Karpenter
    cmd: go test -C test -timeout 30m -tags karpenter ./e2e -run Karpenter

  test:packaging:
    desc: Build an archive and an image, and install from a clone, then drain with each
    cmd: go test -C test -timeout 30m -tags packaging ./e2e -run Packag

  build:cross:
    desc: Check that the command and the provider compile for Windows and macOS
    cmds:
      - GOOS=windows GOARCH=amd64 go build -o /dev/null ./cmd/...
      - GOOS=darwin GOARCH=arm64 go build -o /dev/null ./cmd/...

  test:compat:
    desc: Check this build against the records, snapshots, flags and Terraform state of the earlier releases
    cmd: go test -C test -timeout 30m -tags compat ./e2e -run Compat

  fuzz:
    desc: Fuzz the file readers
    cmds:
      - go test ./internal/source -run '^$' -fuzz Files -fuzztime 5m
      - go test ./internal/source -run '^$' -fuzz Bundle -fuzztime 5m
      - go test ./internal/terraform -run '^$' -fuzz Plan -fuzztime 5m

  lint:
    desc: Run golangci-lint on every module
    cmds:
      - golangci-lint run
      - cd test && golangci-lint run
      - cd test/karpenter && golangci-lint run

  docs:
    desc: Refresh docs/rules.md, docs/reference.md, docs/provider and the examples' golden output
    cmd: go test ./internal/cli ./internal/provider -update

  demo:
    desc: Watch kubectl drain fail and drainguard succeed on the Kyverno case
    cmd: go run -C test ./cmd/lab demo

  lab:
    desc: Leave a lab with the Kyverno case running, to play with
    cmd: go run -C test ./cmd/lab up

  bench:
    desc: Time drains and rolls against kubectl, and measure the load on the API server and the planner's growth
    cmds:
      - go run -C test ./cmd/bench
      - go test ./internal/plan -run '^$' -bench OnePDB -count 3
      - task: bench:scale

  bench:plan:
    desc: Time plan against kubectl get pods in a lab of 5,000 pods
    cmd: go run -C test ./cmd/bench -plan 5000 -runs 5

  bench:watch:
    desc: Measure the memory of watch, and its time from a cordon to the fix, in a lab of 5,000 pods
    cmd: go run -C test ./cmd/bench -watch 5000 -runs 5

  bench:release:
    desc: Release 1,000 Services and 1,000 claims in the lab
    env: { LAB_SCALE: "1" }
    cmd: go test -C test -count 1 -v ./e2e -run TeardownReleasesMany

  bench:scale:
    desc: Plan a drain in a cluster of 5,000 nodes from a file, and audit it
    cmd: go run -C test ./cmd/scale
