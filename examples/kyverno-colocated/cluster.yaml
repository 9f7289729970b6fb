apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T12:27:25Z"
    labels:
      kubernetes.azure.com/agentpool: new
      kubernetes.io/hostname: new-1
      kubernetes.io/os: linux
      topology.kubernetes.io/zone: zone-a
    name: new-1
    resourceVersion: "283"
    uid: a4c263a6-f3e4-49d5-9e61-294699fb02f4
  spec: {}
  status:
    allocatable:
      cpu: "8"
      memory: 32Gi
      pods: "110"
    capacity:
      cpu: "8"
      memory: 32Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletReady
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T12:27:25Z"
    labels:
      kubernetes.azure.com/agentpool: new
      kubernetes.io/hostname: new-2
      kubernetes.io/os: linux
      topology.kubernetes.io/zone: zone-a
    name: new-2
    resourceVersion: "286"
    uid: 39b7775f-22fa-487a-b38e-271c1de112fc
  spec: {}
  status:
    allocatable:
      cpu: "8"
      memory: 32Gi
      pods: "110"
    capacity:
      cpu: "8"
      memory: 32Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletReady
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T12:27:25Z"
    labels:
      kubernetes.azure.com/agentpool: old
      kubernetes.io/hostname: old-1
      kubernetes.io/os: linux
      topology.kubernetes.io/zone: zone-a
    name: old-1
    resourceVersion: "273"
    uid: 80a15c89-c573-4914-b533-4746323bdc0c
  spec: {}
  status:
    allocatable:
      cpu: "8"
      memory: 32Gi
      pods: "110"
    capacity:
      cpu: "8"
      memory: 32Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletReady
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-25T12:27:21Z"
    labels:
      kubernetes.io/metadata.name: default
    name: default
    resourceVersion: "20"
    uid: 023f143c-a508-4e41-9880-3be1b787a5e2
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-25T12:27:21Z"
    labels:
      kubernetes.io/metadata.name: kube-node-lease
    name: kube-node-lease
    resourceVersion: "21"
    uid: 846ce46f-75df-4a76-93ed-ac3cf3c508d7
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-25T12:27:21Z"
    labels:
      kubernetes.io/metadata.name: kube-public
    name: kube-public
    resourceVersion: "13"
    uid: 4ef92cb4-9a02-4932-a990-4b1576d3f24c
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-25T12:27:21Z"
    labels:
      kubernetes.io/metadata.name: kube-system
    name: kube-system
    resourceVersion: "10"
    uid: cf3333dc-b086-45d0-84c9-09cf61d376db
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-25T12:27:25Z"
    labels:
      kubernetes.io/metadata.name: kyverno
    name: kyverno
    resourceVersion: "247"
    uid: 125fd29b-c151-4954-a9f6-1786a7f096a0
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-25T12:27:25Z"
    labels:
      kubernetes.io/metadata.name: shop
    name: shop
    resourceVersion: "306"
    uid: 890962af-0c47-42f8-8f6c-154f20b0a9ac
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:25Z"
    generateName: kyverno-admission-controller-b58bd545d-
    generation: 1
    labels:
      app: kyverno-admission-controller
      pod-template-hash: b58bd545d
    name: kyverno-admission-controller-b58bd545d-dcszg
    namespace: kyverno
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: kyverno-admission-controller-b58bd545d
      uid: c7fa83d9-e659-4074-a4a2-103b823c4e93
    resourceVersion: "355"
    uid: 74898ebb-1007-4dba-9aed-66849b3e88d0
  spec:
    containers:
    - image: example.com/kyverno-admission-controller:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: old-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:27Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:27Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:27Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:27Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/kyverno-admission-controller:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:27Z"
    phase: Running
    podIP: 198.18.0.11
    podIPs:
    - ip: 198.18.0.11
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:27Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:25Z"
    generateName: kyverno-admission-controller-b58bd545d-
    generation: 1
    labels:
      app: kyverno-admission-controller
      pod-template-hash: b58bd545d
    name: kyverno-admission-controller-b58bd545d-ttnv8
    namespace: kyverno
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: kyverno-admission-controller-b58bd545d
      uid: c7fa83d9-e659-4074-a4a2-103b823c4e93
    resourceVersion: "353"
    uid: 6ed5659e-6abb-46f2-80a2-5a9df4d0434d
  spec:
    containers:
    - image: example.com/kyverno-admission-controller:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: old-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:27Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:27Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:27Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:27Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/kyverno-admission-controller:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:27Z"
    phase: Running
    podIP: 198.18.0.10
    podIPs:
    - ip: 198.18.0.10
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:27Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:25Z"
    generateName: kyverno-admission-controller-b58bd545d-
    generation: 1
    labels:
      app: kyverno-admission-controller
      pod-template-hash: b58bd545d
    name: kyverno-admission-controller-b58bd545d-w9bw4
    namespace: kyverno
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: kyverno-admission-controller-b58bd545d
      uid: c7fa83d9-e659-4074-a4a2-103b823c4e93
    resourceVersion: "285"
    uid: 1fd9ac72-ba9d-4420-9ce5-c7d07f7b644d
  spec:
    containers:
    - image: example.com/kyverno-admission-controller:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: old-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/kyverno-admission-controller:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:25Z"
    phase: Running
    podIP: 198.18.0.3
    podIPs:
    - ip: 198.18.0.3
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:25Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:25Z"
    generateName: kyverno-background-controller-65dc84b744-
    generation: 1
    labels:
      app: kyverno-background-controller
      pod-template-hash: 65dc84b744
    name: kyverno-background-controller-65dc84b744-6lpcn
    namespace: kyverno
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: kyverno-background-controller-65dc84b744
      uid: 031a0d59-f9c2-4c1c-93b6-09a5aad8ec4b
    resourceVersion: "299"
    uid: 5b1f9c69-e656-4a53-9881-76792fff9025
  spec:
    containers:
    - image: example.com/kyverno-background-controller:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: old-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/kyverno-background-controller:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:25Z"
    phase: Running
    podIP: 198.18.0.5
    podIPs:
    - ip: 198.18.0.5
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:25Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:25Z"
    generateName: kyverno-background-controller-65dc84b744-
    generation: 1
    labels:
      app: kyverno-background-controller
      pod-template-hash: 65dc84b744
    name: kyverno-background-controller-65dc84b744-hfb4v
    namespace: kyverno
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: kyverno-background-controller-65dc84b744
      uid: 031a0d59-f9c2-4c1c-93b6-09a5aad8ec4b
    resourceVersion: "293"
    uid: 65e7df9b-2e4e-401f-8e28-a0c78895994c
  spec:
    containers:
    - image: example.com/kyverno-background-controller:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: old-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/kyverno-background-controller:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:25Z"
    phase: Running
    podIP: 198.18.0.4
    podIPs:
    - ip: 198.18.0.4
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:25Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:25Z"
    generateName: kyverno-background-controller-65dc84b744-
    generation: 1
    labels:
      app: kyverno-background-controller
      pod-template-hash: 65dc84b744
    name: kyverno-background-controller-65dc84b744-kf849
    namespace: kyverno
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: kyverno-background-controller-65dc84b744
      uid: 031a0d59-f9c2-4c1c-93b6-09a5aad8ec4b
    resourceVersion: "305"
    uid: 98e104f6-0fa9-43c8-a03f-bc71b5d85d9d
  spec:
    containers:
    - image: example.com/kyverno-background-controller:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: old-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/kyverno-background-controller:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:25Z"
    phase: Running
    podIP: 198.18.0.6
    podIPs:
    - ip: 198.18.0.6
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:25Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:25Z"
    generateName: web-b97687b8d-
    generation: 1
    labels:
      app: web
      pod-template-hash: b97687b8d
    name: web-b97687b8d-5prsq
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-b97687b8d
      uid: 2602090e-a14f-40d9-bdda-dccffba25d40
    resourceVersion: "337"
    uid: 680858f3-5eb4-4a22-87a3-397457396a5b
  spec:
    containers:
    - image: example.com/web:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: old-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/web:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:25Z"
    phase: Running
    podIP: 198.18.0.8
    podIPs:
    - ip: 198.18.0.8
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:25Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:25Z"
    generateName: web-b97687b8d-
    generation: 1
    labels:
      app: web
      pod-template-hash: b97687b8d
    name: web-b97687b8d-cg97f
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-b97687b8d
      uid: 2602090e-a14f-40d9-bdda-dccffba25d40
    resourceVersion: "334"
    uid: 7c8d2d67-5440-42dd-846a-b5ff5213939e
  spec:
    containers:
    - image: example.com/web:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: old-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/web:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:25Z"
    phase: Running
    podIP: 198.18.0.7
    podIPs:
    - ip: 198.18.0.7
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:25Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:25Z"
    generateName: web-b97687b8d-
    generation: 1
    labels:
      app: web
      pod-template-hash: b97687b8d
    name: web-b97687b8d-r74qd
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-b97687b8d
      uid: 2602090e-a14f-40d9-bdda-dccffba25d40
    resourceVersion: "338"
    uid: 29207251-ce46-4ff9-bb54-71560eb16874
  spec:
    containers:
    - image: example.com/web:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: new-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:25Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/web:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:25Z"
    phase: Running
    podIP: 198.18.0.9
    podIPs:
    - ip: 198.18.0.9
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:25Z"
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
      meta.helm.sh/release-name: kyverno
      meta.helm.sh/release-namespace: kyverno
    creationTimestamp: "2026-12-25T12:27:25Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: kyverno-admission-controller
    namespace: kyverno
    resourceVersion: "360"
    uid: 7923bd23-fb16-440b-8ca0-573a21f5b80f
  spec:
    progressDeadlineSeconds: 600
    replicas: 3
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: kyverno-admission-controller
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: kyverno-admission-controller
      spec:
        containers:
        - image: example.com/kyverno-admission-controller:1
          imagePullPolicy: IfNotPresent
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 3
    conditions:
    - lastTransitionTime: "2026-12-25T12:27:27Z"
      lastUpdateTime: "2026-12-25T12:27:27Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-25T12:27:25Z"
      lastUpdateTime: "2026-12-25T12:27:27Z"
      message: ReplicaSet "kyverno-admission-controller-b58bd545d" has successfully
        progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 3
    replicas: 3
    updatedReplicas: 3
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
      meta.helm.sh/release-name: kyverno
      meta.helm.sh/release-namespace: kyverno
    creationTimestamp: "2026-12-25T12:27:25Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: kyverno-background-controller
    namespace: kyverno
    resourceVersion: "314"
    uid: 2f6aad60-0756-444d-9d5f-be7992dd8beb
  spec:
    progressDeadlineSeconds: 600
    replicas: 3
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: kyverno-background-controller
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: kyverno-background-controller
      spec:
        containers:
        - image: example.com/kyverno-background-controller:1
          imagePullPolicy: IfNotPresent
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 3
    conditions:
    - lastTransitionTime: "2026-12-25T12:27:25Z"
      lastUpdateTime: "2026-12-25T12:27:25Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-25T12:27:25Z"
      lastUpdateTime: "2026-12-25T12:27:25Z"
      message: ReplicaSet "kyverno-background-controller-65dc84b744" has successfully
        progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 3
    replicas: 3
    updatedReplicas: 3
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-25T12:27:25Z"
    generation: 1
    name: web
    namespace: shop
    resourceVersion: "347"
    uid: 43770183-95f2-4765-82b0-766ab4af3bef
  spec:
    progressDeadlineSeconds: 600
    replicas: 3
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: web
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: web
      spec:
        containers:
        - image: example.com/web:1
          imagePullPolicy: IfNotPresent
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 3
    conditions:
    - lastTransitionTime: "2026-12-25T12:27:25Z"
      lastUpdateTime: "2026-12-25T12:27:25Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-25T12:27:25Z"
      lastUpdateTime: "2026-12-25T12:27:25Z"
      message: ReplicaSet "web-b97687b8d" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 3
    replicas: 3
    updatedReplicas: 3
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "3"
      deployment.kubernetes.io/max-replicas: "4"
      deployment.kubernetes.io/revision: "1"
      meta.helm.sh/release-name: kyverno
      meta.helm.sh/release-namespace: kyverno
    creationTimestamp: "2026-12-25T12:27:25Z"
    generation: 1
    labels:
      app: kyverno-admission-controller
      pod-template-hash: b58bd545d
    name: kyverno-admission-controller-b58bd545d
    namespace: kyverno
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: kyverno-admission-controller
      uid: 7923bd23-fb16-440b-8ca0-573a21f5b80f
    resourceVersion: "359"
    uid: c7fa83d9-e659-4074-a4a2-103b823c4e93
  spec:
    replicas: 3
    selector:
      matchLabels:
        app: kyverno-admission-controller
        pod-template-hash: b58bd545d
    template:
      metadata:
        labels:
          app: kyverno-admission-controller
          pod-template-hash: b58bd545d
      spec:
        containers:
        - image: example.com/kyverno-admission-controller:1
          imagePullPolicy: IfNotPresent
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 3
    fullyLabeledReplicas: 3
    observedGeneration: 1
    readyReplicas: 3
    replicas: 3
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "3"
      deployment.kubernetes.io/max-replicas: "4"
      deployment.kubernetes.io/revision: "1"
      meta.helm.sh/release-name: kyverno
      meta.helm.sh/release-namespace: kyverno
    creationTimestamp: "2026-12-25T12:27:25Z"
    generation: 1
    labels:
      app: kyverno-background-controller
      pod-template-hash: 65dc84b744
    name: kyverno-background-controller-65dc84b744
    namespace: kyverno
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: kyverno-background-controller
      uid: 2f6aad60-0756-444d-9d5f-be7992dd8beb
    resourceVersion: "312"
    uid: 031a0d59-f9c2-4c1c-93b6-09a5aad8ec4b
  spec:
    replicas: 3
    selector:
      matchLabels:
        app: kyverno-background-controller
        pod-template-hash: 65dc84b744
    template:
      metadata:
        labels:
          app: kyverno-background-controller
          pod-template-hash: 65dc84b744
      spec:
        containers:
        - image: example.com/kyverno-background-controller:1
          imagePullPolicy: IfNotPresent
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 3
    fullyLabeledReplicas: 3
    observedGeneration: 1
    readyReplicas: 3
    replicas: 3
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "3"
      deployment.kubernetes.io/max-replicas: "4"
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-25T12:27:25Z"
    generation: 1
    labels:
      app: web
      pod-template-hash: b97687b8d
    name: web-b97687b8d
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: web
      uid: 43770183-95f2-4765-82b0-766ab4af3bef
    resourceVersion: "345"
    uid: 2602090e-a14f-40d9-bdda-dccffba25d40
  spec:
    replicas: 3
    selector:
      matchLabels:
        app: web
        pod-template-hash: b97687b8d
    template:
      metadata:
        labels:
          app: web
          pod-template-hash: b97687b8d
      spec:
        containers:
        - image: example.com/web:1
          imagePullPolicy: IfNotPresent
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 3
    fullyLabeledReplicas: 3
    observedGeneration: 1
    readyReplicas: 3
    replicas: 3
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    annotations:
      meta.helm.sh/release-name: kyverno
      meta.helm.sh/release-namespace: kyverno
    creationTimestamp: "2026-12-25T12:27:25Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: kyverno-admission-controller
    namespace: kyverno
    resourceVersion: "362"
    uid: 27cc369e-4516-4f64-80c0-8a5c47fbd3a5
  spec:
    minAvailable: 1
    selector:
      matchLabels:
        app: kyverno-admission-controller
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T12:27:27Z"
      message: ""
      observedGeneration: 1
      reason: SufficientPods
      status: "True"
      type: DisruptionAllowed
    currentHealthy: 3
    desiredHealthy: 1
    disruptionsAllowed: 2
    expectedPods: 3
    observedGeneration: 1
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    annotations:
      meta.helm.sh/release-name: kyverno
      meta.helm.sh/release-namespace: kyverno
    creationTimestamp: "2026-12-25T12:27:25Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: kyverno-background-controller
    namespace: kyverno
    resourceVersion: "364"
    uid: d2dab4e5-6939-4553-8233-09c544fcb40b
  spec:
    minAvailable: 1
    selector:
      matchLabels:
        app: kyverno-background-controller
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T12:27:25Z"
      message: ""
      observedGeneration: 1
      reason: SufficientPods
      status: "True"
      type: DisruptionAllowed
    currentHealthy: 3
    desiredHealthy: 1
    disruptionsAllowed: 2
    expectedPods: 3
    observedGeneration: 1
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    creationTimestamp: "2026-12-25T12:27:25Z"
    generation: 1
    name: web
    namespace: shop
    resourceVersion: "366"
    uid: 771fc122-8f02-4a7b-8918-219faddee068
  spec:
    maxUnavailable: 1
    selector:
      matchLabels:
        app: web
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T12:27:25Z"
      message: ""
      observedGeneration: 1
      reason: SufficientPods
      status: "True"
      type: DisruptionAllowed
    currentHealthy: 3
    desiredHealthy: 2
    disruptionsAllowed: 1
    expectedPods: 3
    observedGeneration: 1
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: "2026-12-25T12:27:22Z"
    labels:
      component: apiserver
      provider: kubernetes
    name: kubernetes
    namespace: default
    resourceVersion: "197"
    uid: 19e1fc61-3ff4-48df-a205-570b06fda148
  spec:
    clusterIP: 127.77.0.1
    clusterIPs:
    - 127.77.0.1
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - name: https
      port: 443
      protocol: TCP
      targetPort: 37801
    sessionAffinity: None
    type: ClusterIP
  status:
    loadBalancer: {}
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: "2026-12-25T12:27:27Z"
    name: kyverno-admission-controller
    namespace: kyverno
    resourceVersion: "371"
    uid: e71d5c7d-83c4-4bbb-9162-61f0c448eeb7
  spec:
    clusterIP: 127.77.154.165
    clusterIPs:
    - 127.77.154.165
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - port: 35691
      protocol: TCP
      targetPort: 35691
    selector:
      app: kyverno-admission-controller
    sessionAffinity: None
    type: ClusterIP
  status:
    loadBalancer: {}
- addressType: IPv4
  apiVersion: discovery.k8s.io/v1
  endpoints:
  - addresses:
    - 198.18.0.11
    conditions:
      ready: true
      serving: true
      terminating: false
    nodeName: old-1
    targetRef:
      kind: Pod
      name: kyverno-admission-controller-b58bd545d-dcszg
      namespace: kyverno
      uid: 74898ebb-1007-4dba-9aed-66849b3e88d0
    zone: zone-a
  - addresses:
    - 198.18.0.10
    conditions:
      ready: true
      serving: true
      terminating: false
    nodeName: old-1
    targetRef:
      kind: Pod
      name: kyverno-admission-controller-b58bd545d-ttnv8
      namespace: kyverno
      uid: 6ed5659e-6abb-46f2-80a2-5a9df4d0434d
    zone: zone-a
  - addresses:
    - 198.18.0.3
    conditions:
      ready: true
      serving: true
      terminating: false
    nodeName: old-1
    targetRef:
      kind: Pod
      name: kyverno-admission-controller-b58bd545d-w9bw4
      namespace: kyverno
      uid: 1fd9ac72-ba9d-4420-9ce5-c7d07f7b644d
    zone: zone-a
  kind: EndpointSlice
  metadata:
    creationTimestamp: "2026-12-25T12:27:27Z"
    generateName: kyverno-admission-controller-
    generation: 2
    labels:
      endpointslice.kubernetes.io/managed-by: endpointslice-controller.k8s.io
      kubernetes.io/service-name: kyverno-admission-controller
    name: kyverno-admission-controller-ft5cn
    namespace: kyverno
    ownerReferences:
    - apiVersion: v1
      blockOwnerDeletion: true
      controller: true
      kind: Service
      name: kyverno-admission-controller
      uid: e71d5c7d-83c4-4bbb-9162-61f0c448eeb7
    resourceVersion: "372"
    uid: 331b54f1-2f7b-4b9d-a982-71a8c35c877f
  ports:
  - name: ""
    port: 35691
    protocol: TCP
- apiVersion: scheduling.k8s.io/v1
  description: Used for system critical pods that must run in the cluster, but can
    be moved to another node if necessary.
  kind: PriorityClass
  metadata:
    creationTimestamp: "2026-12-25T12:27:21Z"
    generation: 1
    name: system-cluster-critical
    resourceVersion: "64"
    uid: c1398b9a-d54c-4cc7-8302-e0b6f523ae76
  preemptionPolicy: PreemptLowerPriority
  value: 2000000000
- apiVersion: scheduling.k8s.io/v1
  description: Used for system critical pods that must not be moved from their current
    node.
  kind: PriorityClass
  metadata:
    creationTimestamp: "2026-12-25T12:27:21Z"
    generation: 1
    name: system-node-critical
    resourceVersion: "63"
    uid: 6ad8aea1-10da-449f-b9ad-3de1156a9743
  preemptionPolicy: PreemptLowerPriority
  value: 2000001000
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata:
    creationTimestamp: "2026-12-25T12:27:27Z"
    generation: 1
    labels:
      webhook.kyverno.io/managed-by: kyverno
    name: kyverno-resource-validating-webhook-cfg
    resourceVersion: "374"
    uid: ad7504dc-9a39-4bd2-b614-ae16a3aa0f07
  webhooks:
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: kyverno-admission-controller
        namespace: kyverno
        port: 35691
    failurePolicy: Fail
    matchPolicy: Equivalent
    name: validate.kyverno.svc-fail
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - kyverno
    objectSelector: {}
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - pods
      scope: '*'
    - apiGroups:
      - apps
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - deployments
      scope: '*'
    - apiGroups:
      - policy
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - poddisruptionbudgets
      scope: '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata:
    creationTimestamp: "2026-12-25T12:27:26Z"
    generation: 1
    name: require-app-label
    resourceVersion: "348"
    uid: abd64336-3d90-49b3-bb20-f728cdc6f7db
  spec:
    failurePolicy: Fail
    rules:
    - match:
        any:
        - resources:
            kinds:
            - Pod
      name: require-app-label
      validate:
        failureAction: Enforce
        pattern:
          metadata:
            labels:
              app: ?*
kind: List
