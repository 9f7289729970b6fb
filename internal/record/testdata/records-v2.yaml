---
apiVersion: v1
kind: ConfigMap
metadata:
  name: drainguard-poddisruptionbudget-8f0d1a1f690382fa0ac5
  namespace: kube-system
  labels: {"app.kubernetes.io/managed-by": "drainguard", "drainguard.io/state": "record"}
data:
  record.json: |
    {
      "formatVersion": 2,
      "object": {
        "kind": "PodDisruptionBudget",
        "namespace": "w",
        "name": "lone-auto"
      },
      "uid": "",
      "budget": {
        "metadata": {
          "name": "lone-auto",
          "namespace": "w"
        },
        "spec": {
          "minAvailable": 1,
          "selector": {
            "matchLabels": {
              "app": "lone"
            }
          }
        },
        "status": {
          "disruptionsAllowed": 0,
          "currentHealthy": 0,
          "desiredHealthy": 0,
          "expectedPods": 0
        }
      },
      "fenced": true,
      "holds": [
        {
          "run": "20261226-124130-aqg5or",
          "command": "fix",
          "since": "2026-12-26T12:41:30Z",
          "kept": true
        }
      ]
    }
