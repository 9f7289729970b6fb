---
apiVersion: v1
kind: ConfigMap
metadata:
  name: drainguard-poddisruptionbudget-2c3a4bd379bca116756c
  namespace: kube-system
  labels: {"app.kubernetes.io/managed-by": "drainguard", "drainguard.io/state": "record"}
data:
  record.json: |
    {
      "formatVersion": 4,
      "object": {
        "kind": "PodDisruptionBudget",
        "namespace": "team-0",
        "name": "app3-pdb"
      },
      "uid": "3ed9b6bd-b12d-474d-b368-5ed2f87ce159",
      "fields": {
        "spec.selector": {
          "original": {
            "matchLabels": {
              "app": "app3"
            }
          },
          "applied": [
            null
          ]
        }
      },
      "budget": {
        "metadata": {
          "name": "app3-pdb",
          "namespace": "team-0",
          "labels": {
            "app.kubernetes.io/managed-by": "kyverno",
            "generate.kyverno.io/policy-name": "generate-pdb",
            "generate.kyverno.io/policy-namespace": "",
            "generate.kyverno.io/rule-name": "generate-pdb"
          }
        },
        "spec": {
          "minAvailable": 1,
          "selector": {
            "matchLabels": {
              "app": "app3"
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
      "sharedFence": "drainguard-fence-941996c495ac3bbb74b5",
      "holds": [
        {
          "run": "20261230-083920-yok4vh",
          "command": "fix",
          "by": "ops on laptop",
          "since": "2026-12-30T08:39:20Z",
          "kept": true
        }
      ]
    }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: drainguard-pod-0a596334b01bba5bfdb8
  namespace: kube-system
  labels: {"app.kubernetes.io/managed-by": "drainguard", "drainguard.io/state": "record"}
data:
  record.json: |
    {
      "formatVersion": 4,
      "object": {
        "kind": "Pod",
        "namespace": "team-0",
        "name": "app3-86746f54c8-8vrcx"
      },
      "uid": "6bcd04ad-c17b-4496-9892-c884ab90ca46",
      "fields": {
        "annotation:controller.kubernetes.io/pod-deletion-cost": {
          "original": null,
          "applied": [
            "-2147483648"
          ]
        }
      },
      "holds": [
        {
          "run": "20261230-083923-xhcvu3",
          "command": "drain",
          "by": "ops on laptop",
          "since": "2026-12-30T08:39:24Z"
        }
      ]
    }
