---
apiVersion: v1
kind: ConfigMap
metadata:
  name: drainguard-creations-72c63ba4c91d064fb92b
  namespace: kube-system
  labels: {"app.kubernetes.io/managed-by": "drainguard", "drainguard.io/state": "record"}
data:
  record.json: |
    {
      "formatVersion": 3,
      "object": {
        "kind": "Creations",
        "namespace": "",
        "name": "of-balancers-e317215a"
      },
      "uid": "",
      "fenced": true,
      "refuses": {
        "loadBalancers": true,
        "namespaces": [
          "shop"
        ]
      },
      "holds": [
        {
          "run": "20261230-043728-psbgx3",
          "command": "teardown",
          "since": "2026-12-30T04:37:28Z",
          "kept": true
        }
      ]
    }
