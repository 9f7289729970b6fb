version: "2"
run:
  build-tags: [recipes, packaging]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, forbidigo, misspell, unconvert]
  settings:
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep)$
          msg: pure packages take the time as an input
    depguard:
      rules:
        everywhere:
          deny:
            - pkg: k8s.io/kubernetes
              desc: it cannot be imported without replace directives
        # Imports point toward snapshot, and pure packages have no client or logger.
        snapshot:
          files: ["**/internal/snapshot/**"]
          deny:
            - pkg: github.com/drainguard/drainguard
              desc: snapshot imports nothing of ours
        pure:
          files:
            - "**/internal/snapshot/**"
            - "**/internal/record/**"
            - "**/internal/plan/**"
            - "**/internal/fix/*.go"
            - "**/internal/report/**"
            - "!$test"
          deny:
            - { pkg: k8s.io/client-go, desc: a pure package has no client }
            - { pkg: net/http, desc: a pure package has no client }
            - { pkg: github.com/rs/zerolog, desc: a pure package has no logger }
            - { pkg: github.com/drainguard/drainguard/internal/kube, desc: a pure package has no client }
            - { pkg: github.com/drainguard/drainguard/internal/source, desc: a pure package reads nothing }
            - { pkg: github.com/drainguard/drainguard/internal/fix/hold, desc: a pure package writes nothing }
            - { pkg: github.com/drainguard/drainguard/internal/evict, desc: a pure package writes nothing }
        planner:
          files: ["**/internal/plan/**", "**/internal/record/**"]
          deny:
            - { pkg: github.com/drainguard/drainguard/internal/fix, desc: imports point toward snapshot }
            - { pkg: github.com/drainguard/drainguard/internal/report, desc: imports point toward snapshot }
        joining:
          files: ["**/internal/**", "!**/internal/cli/**"]
          deny:
            - { pkg: github.com/drainguard/drainguard/internal/cli, desc: only main imports cli }
            - { pkg: github.com/drainguard/drainguard/internal/source, desc: only cli joins the packages that do I/O }
            - { pkg: github.com/drainguard/drainguard/internal/fix/hold, desc: only cli joins the packages that do I/O }
            - { pkg: github.com/drainguard/drainguard/internal/evict, desc: only cli joins the packages that do I/O }
  exclusions:
    rules:
      - linters: [forbidigo]
        path-except: internal/(snapshot|record|plan|report)/|internal/fix/[^/]*\.go
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
