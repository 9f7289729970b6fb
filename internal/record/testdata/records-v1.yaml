---
apiVersion: v1
kind: ConfigMap
metadata:
  name: drainguard-deployment-00f228f13cab8b261700
  namespace: kube-system
  labels: {"app.kubernetes.io/managed-by": "drainguard", "drainguard.io/state": "record"}
data:
  record.json: |
    {
      "formatVersion": 1,
      "object": {
        "kind": "Deployment",
        "namespace": "shop",
        "name": "checkout"
      },
      "uid": "90ed9fd0-5dd2-4a66-8617-49693bd03cb9",
      "fields": {
        "spec.replicas": {
          "original": 1,
          "applied": [
            2
          ]
        }
      },
      "holds": [
        {
          "run": "20261225-134136-2n2dv5",
          "command": "fix",
          "since": "2026-12-25T13:41:38Z",
          "kept": true
        },
        {
          "run": "20261225-134140-vwjpfv",
          "command": "teardown",
          "since": "2026-12-25T13:41:40Z",
          "kept": true
        }
      ]
    }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: drainguard-horizontalpodautoscaler-6106ec82461b6f074223
  namespace: kube-system
  labels: {"app.kubernetes.io/managed-by": "drainguard", "drainguard.io/state": "record"}
data:
  record.json: |
    {
      "formatVersion": 1,
      "object": {
        "kind": "HorizontalPodAutoscaler",
        "namespace": "shop",
        "name": "checkout"
      },
      "uid": "be407b83-bef3-424d-b633-e16204ceef53",
      "fields": {
        "spec.maxReplicas": {
          "original": 1,
          "applied": [
            2
          ]
        },
        "spec.minReplicas": {
          "original": 1,
          "applied": [
            2
          ]
        }
      },
      "holds": [
        {
          "run": "20261225-134136-2n2dv5",
          "command": "fix",
          "since": "2026-12-25T13:41:38Z",
          "kept": true
        },
        {
          "run": "20261225-134140-vwjpfv",
          "command": "teardown",
          "since": "2026-12-25T13:41:40Z",
          "kept": true
        }
      ]
    }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: drainguard-node-069a50e48ff54c44f770
  namespace: kube-system
  labels: {"app.kubernetes.io/managed-by": "drainguard", "drainguard.io/state": "record"}
data:
  record.json: |
    {
      "formatVersion": 1,
      "object": {
        "kind": "Node",
        "namespace": "",
        "name": "old-1"
      },
      "uid": "7697e8d4-d1bf-4fc9-b9f2-2719a2015db4",
      "fields": {
        "spec.unschedulable": {
          "original": null,
          "applied": [
            true
          ]
        }
      },
      "holds": [
        {
          "run": "20261225-134140-vwjpfv",
          "command": "teardown",
          "since": "2026-12-25T13:41:41Z",
          "kept": true
        }
      ]
    }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: drainguard-poddisruptionbudget-2b1d1c4977bba84d919e
  namespace: kube-system
  labels: {"app.kubernetes.io/managed-by": "drainguard", "drainguard.io/state": "record"}
data:
  record.json: |
    {
      "formatVersion": 1,
      "object": {
        "kind": "PodDisruptionBudget",
        "namespace": "shop",
        "name": "checkout-pdb"
      },
      "uid": "2709d053-f3c9-4cc0-8cfb-0e49ea153885",
      "fields": {
        "spec.selector": {
          "original": {
            "matchLabels": {
              "app": "checkout"
            }
          },
          "applied": [
            null
          ]
        }
      },
      "budget": {
        "metadata": {
          "name": "checkout-pdb",
          "namespace": "shop",
          "labels": {
            "app.kubernetes.io/managed-by": "kyverno",
            "generate.kyverno.io/policy-name": "generate-pdb",
            "generate.kyverno.io/policy-namespace": "",
            "generate.kyverno.io/rule-name": "generate-pdb",
            "generate.kyverno.io/trigger-group": "apps",
            "generate.kyverno.io/trigger-kind": "Deployment",
            "generate.kyverno.io/trigger-namespace": "shop",
            "generate.kyverno.io/trigger-uid": "90ed9fd0-5dd2-4a66-8617-49693bd03cb9",
            "generate.kyverno.io/trigger-version": "v1"
          }
        },
        "spec": {
          "minAvailable": 1,
          "selector": {
            "matchLabels": {
              "app": "checkout"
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
          "run": "20261225-134140-vwjpfv",
          "command": "teardown",
          "since": "2026-12-25T13:41:40Z",
          "kept": true
        }
      ]
    }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: drainguard-poddisruptionbudget-3c2c7780a339efdf1276
  namespace: kube-system
  labels: {"app.kubernetes.io/managed-by": "drainguard", "drainguard.io/state": "record"}
data:
  record.json: |
    {
      "formatVersion": 1,
      "object": {
        "kind": "PodDisruptionBudget",
        "namespace": "kong",
        "name": "kong-kong-pdb"
      },
      "uid": "a2111dc1-f37a-4cbc-9854-eec989f7d969",
      "budget": {
        "metadata": {
          "name": "kong-kong-pdb",
          "namespace": "kong",
          "labels": {
            "app.kubernetes.io/managed-by": "kyverno",
            "generate.kyverno.io/policy-name": "generate-pdb",
            "generate.kyverno.io/policy-namespace": "",
            "generate.kyverno.io/rule-name": "generate-pdb",
            "generate.kyverno.io/trigger-group": "apps",
            "generate.kyverno.io/trigger-kind": "Deployment",
            "generate.kyverno.io/trigger-namespace": "kong",
            "generate.kyverno.io/trigger-uid": "b1b0b552-2559-4789-9534-b36085527423",
            "generate.kyverno.io/trigger-version": "v1"
          }
        },
        "spec": {
          "minAvailable": 1,
          "selector": {
            "matchLabels": {
              "app": "kong-kong"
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
      "deleted": true,
      "fenced": true,
      "holds": [
        {
          "run": "20261225-134136-2n2dv5",
          "command": "fix",
          "since": "2026-12-25T13:41:37Z",
          "kept": true
        },
        {
          "run": "20261225-134140-vwjpfv",
          "command": "teardown",
          "since": "2026-12-25T13:41:40Z",
          "kept": true
        }
      ]
    }
