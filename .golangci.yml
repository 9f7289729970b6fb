version: "2"
run:
  build-tags: [recipes, packaging, compat, browser, karpenter]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, forbidigo, lll, misspell, unconvert]
  settings:
    lll:
      line-length: 140
      tab-width: 4
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTicker|NewTimer)$
          msg: below the command line, the time is an input or comes from the injected clock
        - pattern: ^(fmt\.Print.*|os\.Std(in|out|err))$
          msg: only a front end prints
    depguard:
      rules:
        everywhere:
          deny:
            - pkg: k8s.io/kubernetes
              desc: it cannot be imported without replace directives
        # Nothing below a front end knows a command line, or how a result is shown.
        below-cli:
          files: ["**/internal/**", "!**/internal/cli/**", "!**/internal/provider/reference_test.go"]
          deny:
            - { pkg: github.com/urfave/cli, desc: only cli reads flags }
            - { pkg: github.com/spf13, desc: only cli reads flags }
            - { pkg: flag$, desc: only cli reads flags }
            - { pkg: github.com/drainguard/drainguard/internal/cli, desc: only main imports cli }
            - { pkg: github.com/drainguard/drainguard/internal/watch, desc: only cli starts the watcher }
        # The command links none of the provider's libraries.
        provider-only:
          files: ["**/internal/**", "**/cmd/drainguard/**", "!**/internal/provider/**"]
          deny:
            - { pkg: github.com/hashicorp/terraform-plugin, desc: only the provider speaks to Terraform }
            - { pkg: github.com/drainguard/drainguard/internal/provider, desc: only its own main imports it }
        main:
          files: ["**/cmd/drainguard/**"]
          deny:
            - { pkg: github.com/urfave/cli, desc: only cli reads flags }
        front-ends-only:
          files: ["**/internal/**", "!**/internal/cli/**", "!**/internal/watch/**", "!**/internal/provider/**", "!**/internal/settings/**", "!$test"]
          deny:
            - { pkg: github.com/drainguard/drainguard/internal/settings, desc: only a front end reads settings }
            - { pkg: github.com/drainguard/drainguard/internal/report$, desc: only a front end renders }
            - { pkg: github.com/drainguard/drainguard/internal/engine, desc: only a front end calls the engine }
        # So a front end, like every other package, can take no step of a run.
        engine-only:
          files: ["**/internal/**", "!**/internal/engine/**", "!$test"]
          deny:
            - { pkg: github.com/drainguard/drainguard/internal/source, desc: only the engine reads a cluster or files }
            - { pkg: github.com/drainguard/drainguard/internal/undo, desc: only the engine makes changes }
            - { pkg: github.com/drainguard/drainguard/internal/evict, desc: only the engine evicts }
            - { pkg: github.com/drainguard/drainguard/internal/roll, desc: only the engine rolls }
            - { pkg: github.com/drainguard/drainguard/internal/cleanup, desc: only the engine deletes }
        front-ends:
          files: ["**/internal/cli/**", "**/internal/watch/**", "**/internal/provider/**", "**/internal/settings/**"]
          deny:
            - { pkg: github.com/drainguard/drainguard/internal/fix, desc: only the engine chooses fixes }
        # Imports point toward snapshot, and pure packages have no client or logger.
        snapshot:
          files: ["**/internal/snapshot/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/drainguard/drainguard/internal/option, github.com/drainguard/drainguard/internal/plaintext]
          deny:
            - { pkg: github.com/drainguard/drainguard, desc: snapshot imports nothing of ours }
        pure:
          files:
            - "**/internal/snapshot/**"
            - "**/internal/plaintext/**"
            - "**/internal/record/**"
            - "**/internal/celexpr/**"
            - "**/internal/option/**"
            - "**/internal/ecosystem/**"
            - "**/internal/plan/**"
            - "**/internal/fix/**"
            - "**/internal/status/**"
            - "**/internal/report/**"
            - "**/internal/terraform/**"
            - "!$test"
          deny:
            - { pkg: k8s.io/client-go, desc: a pure package has no client }
            - { pkg: net/http, desc: a pure package has no client }
            - { pkg: github.com/drainguard/drainguard/internal/kube, desc: a pure package has no client }
            - { pkg: github.com/rs/zerolog, desc: a pure package has no logger }
            - { pkg: k8s.io/utils/clock, desc: a pure package takes the time as an input }
        planner:
          files: ["**/internal/plan/**", "**/internal/ecosystem/**", "**/internal/record/**", "!$test"]
          deny:
            - { pkg: github.com/drainguard/drainguard/internal/fix, desc: imports point toward snapshot }
            - { pkg: github.com/drainguard/drainguard/internal/status, desc: imports point toward snapshot }
            - { pkg: github.com/drainguard/drainguard/internal/report, desc: the planner decides in types }
        fix:
          files: ["**/internal/fix/**", "!$test"]
          deny:
            - { pkg: github.com/drainguard/drainguard/internal/report, desc: the search decides in types }
        product:
          files: ["**/internal/**", "**/cmd/drainguard/**", "!$test"]
          deny:
            - { pkg: github.com/drainguard/drainguard/internal/kube/kubetest, desc: it is for tests }
            - { pkg: github.com/drainguard/drainguard/internal/snapshot/snapshottest, desc: it is for tests }
            - { pkg: github.com/drainguard/drainguard/internal/terminaltest, desc: it is for tests }
  exclusions:
    rules:
      - linters: [forbidigo]
        path-except: internal/
      - linters: [forbidigo]
        path: internal/cli/|internal/kube/kubetest/|_test\.go
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
