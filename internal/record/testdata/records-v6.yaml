---
apiVersion: v1
kind: ConfigMap
metadata:
  name: drainguard-node-e37518b489b8a198d6fe
  namespace: kube-system
  labels: {"app.kubernetes.io/managed-by":"drainguard","drainguard.io/state":"record"}
data:
  record.json: |
    {
      "formatVersion": 6,
      "object": {
        "kind": "Node",
        "namespace": "",
        "name": "app-1"
      },
      "uid": "570a07b3-6756-412a-8a69-aaec335ae1d4",
      "fields": {
        "annotation:cluster-autoscaler.kubernetes.io/scale-down-disabled": {
          "original": null,
          "applied": [
            "true"
          ]
        },
        "annotation:karpenter.sh/do-not-disrupt": {
          "original": null,
          "applied": [
            "true"
          ]
        },
        "label:node.kubernetes.io/exclude-from-external-load-balancers": {
          "original": null,
          "applied": [
            "drainguard"
          ]
        },
        "spec.taints": {
          "original": null,
          "applied": [
            {
              "effect": "PreferNoSchedule",
              "key": "drainguard.io/roll"
            }
          ]
        },
        "spec.unschedulable": {
          "original": null,
          "applied": [
            true
          ]
        }
      },
      "holds": [
        {
          "run": "20270104-045758-lel6gx",
          "command": "roll",
          "by": "ops on laptop",
          "since": "2027-01-04T04:57:58Z",
          "resumable": true
        }
      ]
    }
