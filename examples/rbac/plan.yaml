# For plan, audit, snapshot and completion. It can change nothing and reads no Secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drainguard-plan
rules:
  - apiGroups: [""]
    resources:
      - limitranges
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - replicationcontrollers
      - resourcequotas
      - services
    verbs: [list]
  # For --cluster-uid.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  - apiGroups: [admissionregistration.k8s.io]
    # Admission policies are listed only to find a fence whose record is lost.
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations, validatingadmissionpolicies]
    verbs: [list]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes, storageclasses]
    verbs: [list]
  # The rest are read only where they are installed.
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [list]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways]
    verbs: [list]
  - apiGroups: [helm.toolkit.fluxcd.io]
    resources: [helmreleases]
    verbs: [list]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims, nodepools]
    verbs: [list]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [list]
  - apiGroups: [kyverno.io]
    resources: [clusterpolicies, policies]
    verbs: [list]
  - apiGroups: [longhorn.io]
    resources: [replicas]
    verbs: [list]
  - apiGroups: [policies.kyverno.io]
    resources: [generatingpolicies, namespacedgeneratingpolicies]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: drainguard-plan
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: drainguard-plan}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: drainguard-planners}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: drainguard-drainers}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: drainguard-fixers}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: drainguard-releasers}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: drainguard-plan
  namespace: kube-system
rules:
  # The undo records that earlier runs have left.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: drainguard-plan
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: drainguard-plan}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: drainguard-planners}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: drainguard-drainers}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: drainguard-fixers}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: drainguard-releasers}
