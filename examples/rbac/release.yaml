# With the three other files, for the --delete-* flags of teardown. What these rights delete does not come back.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drainguard-release
rules:
  # For --delete-load-balancers.
  - apiGroups: [""]
    resources: [services]
    verbs: [delete]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [delete]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways]
    verbs: [delete]
  # For --delete-volumes. A claim stays while a pod uses it.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, pods]
    verbs: [delete]
  # For --delete-node-claims, which also deletes the pods that Karpenter would not evict.
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims, nodepools]
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: drainguard-release
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: drainguard-release}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: drainguard-releasers}
