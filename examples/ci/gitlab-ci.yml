# Include from .gitlab-ci.yml. The runners need drainguard on their PATH. Only the scheduled job needs
# a kubeconfig, with the permissions in examples/rbac/plan.yaml. Merge requests are judged against its snapshot.
audit:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  cache: {key: cluster, paths: [cluster.json.gz], policy: pull, unprotect: true}
  script:
    - drainguard audit --change manifests --from cluster.json.gz

plan:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  variables:
    DRAINGUARD_CONTEXT: production
    DRAINGUARD_POOL: apps
  cache: {key: cluster, paths: [cluster.json.gz], policy: push, when: always, unprotect: true}
  script:
    - drainguard snapshot cluster.json.gz
    - drainguard plan --assume-replacements
