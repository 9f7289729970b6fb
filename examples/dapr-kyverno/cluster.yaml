apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T12:27:16Z"
    labels:
      kubernetes.azure.com/agentpool: new
      kubernetes.io/hostname: new-1
      kubernetes.io/os: linux
      topology.kubernetes.io/zone: zone-a
    name: new-1
    resourceVersion: "248"
    uid: da7c8a80-d520-4f94-9097-47bc9dee47c0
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
    creationTimestamp: "2026-12-25T12:27:16Z"
    labels:
      kubernetes.azure.com/agentpool: new
      kubernetes.io/hostname: new-2
      kubernetes.io/os: linux
      topology.kubernetes.io/zone: zone-a
    name: new-2
    resourceVersion: "249"
    uid: c53bf69b-2a7e-4d67-8354-a7adfc7c5482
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
    creationTimestamp: "2026-12-25T12:27:16Z"
    labels:
      kubernetes.azure.com/agentpool: old
      kubernetes.io/hostname: old-1
      kubernetes.io/os: linux
      topology.kubernetes.io/zone: zone-a
    name: old-1
    resourceVersion: "247"
    uid: 0f0a2fe4-161e-4e60-989c-e52691d6ed90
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
    creationTimestamp: "2026-12-25T12:27:16Z"
    labels:
      kubernetes.io/metadata.name: dapr-system
    name: dapr-system
    resourceVersion: "250"
    uid: ee35cb1e-d33d-48a8-9c20-d09d951fde09
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-25T12:27:11Z"
    labels:
      kubernetes.io/metadata.name: default
    name: default
    resourceVersion: "12"
    uid: 1230d3c4-5f49-4ddb-926d-ce81aa87ee0f
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-25T12:27:17Z"
    labels:
      kubernetes.io/metadata.name: kong
    name: kong
    resourceVersion: "376"
    uid: e1ee52c6-b72c-49f4-bbd7-2e187188c00d
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-25T12:27:11Z"
    labels:
      kubernetes.io/metadata.name: kube-node-lease
    name: kube-node-lease
    resourceVersion: "14"
    uid: a8a65aff-8ba5-4a7a-95af-8a25f9163d28
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-25T12:27:11Z"
    labels:
      kubernetes.io/metadata.name: kube-public
    name: kube-public
    resourceVersion: "8"
    uid: 921c5fe8-367f-4d45-9d84-2380cfc48eff
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-25T12:27:11Z"
    labels:
      kubernetes.io/metadata.name: kube-system
    name: kube-system
    resourceVersion: "4"
    uid: 173692e8-5e71-4333-a3e4-6c90cdc0b33c
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-25T12:27:17Z"
    labels:
      kubernetes.io/metadata.name: shop
    name: shop
    resourceVersion: "394"
    uid: 65fadc5a-14c8-4b5b-b07f-8675bf9254f2
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:16Z"
    generateName: dapr-operator-58888dc8d8-
    generation: 1
    labels:
      app: dapr-operator
      pod-template-hash: 58888dc8d8
    name: dapr-operator-58888dc8d8-6lmqc
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: dapr-operator-58888dc8d8
      uid: 7aad5412-3d40-460a-ac22-8a519099c51c
    resourceVersion: "276"
    uid: 862eb844-c500-4c66-86b7-0802f6bab5b4
  spec:
    containers:
    - image: example.com/dapr-operator:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: new-2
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
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/dapr-operator:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:16Z"
    phase: Running
    podIP: 198.18.0.5
    podIPs:
    - ip: 198.18.0.5
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:16Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:16Z"
    generateName: dapr-operator-58888dc8d8-
    generation: 1
    labels:
      app: dapr-operator
      pod-template-hash: 58888dc8d8
    name: dapr-operator-58888dc8d8-qjtr2
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: dapr-operator-58888dc8d8
      uid: 7aad5412-3d40-460a-ac22-8a519099c51c
    resourceVersion: "268"
    uid: 99995068-567e-4962-a607-ecb7c2a3026a
  spec:
    containers:
    - image: example.com/dapr-operator:1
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
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/dapr-operator:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:16Z"
    phase: Running
    podIP: 198.18.0.3
    podIPs:
    - ip: 198.18.0.3
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:16Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:16Z"
    generateName: dapr-operator-58888dc8d8-
    generation: 1
    labels:
      app: dapr-operator
      pod-template-hash: 58888dc8d8
    name: dapr-operator-58888dc8d8-vgwkm
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: dapr-operator-58888dc8d8
      uid: 7aad5412-3d40-460a-ac22-8a519099c51c
    resourceVersion: "275"
    uid: 9b75d251-4248-4a42-bdf0-4268d3ee837d
  spec:
    containers:
    - image: example.com/dapr-operator:1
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
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/dapr-operator:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:16Z"
    phase: Running
    podIP: 198.18.0.4
    podIPs:
    - ip: 198.18.0.4
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:16Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:16Z"
    generateName: dapr-placement-server-
    generation: 1
    labels:
      app: dapr-placement-server
      apps.kubernetes.io/pod-index: "0"
      controller-revision-hash: dapr-placement-server-54ccd89bf
      statefulset.kubernetes.io/pod-name: dapr-placement-server-0
    name: dapr-placement-server-0
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: dapr-placement-server
      uid: 93fe3f6e-c66d-4bdc-86a1-1fd17225e0c8
    resourceVersion: "354"
    uid: 935ed92d-197d-4fbe-8d41-d8a5675928f3
  spec:
    containers:
    - image: example.com/dapr-placement-server:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostname: dapr-placement-server-0
    nodeName: old-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    subdomain: dapr-placement-server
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
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/dapr-placement-server:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:16Z"
    phase: Running
    podIP: 198.18.0.12
    podIPs:
    - ip: 198.18.0.12
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:16Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:16Z"
    generateName: dapr-placement-server-
    generation: 1
    labels:
      app: dapr-placement-server
      apps.kubernetes.io/pod-index: "1"
      controller-revision-hash: dapr-placement-server-54ccd89bf
      statefulset.kubernetes.io/pod-name: dapr-placement-server-1
    name: dapr-placement-server-1
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: dapr-placement-server
      uid: 93fe3f6e-c66d-4bdc-86a1-1fd17225e0c8
    resourceVersion: "360"
    uid: f54382c6-8e2e-4402-a7e5-33e4fe79f3bd
  spec:
    containers:
    - image: example.com/dapr-placement-server:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostname: dapr-placement-server-1
    nodeName: new-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    subdomain: dapr-placement-server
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
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/dapr-placement-server:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:17Z"
    phase: Running
    podIP: 198.18.0.13
    podIPs:
    - ip: 198.18.0.13
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:17Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:16Z"
    generateName: dapr-placement-server-
    generation: 1
    labels:
      app: dapr-placement-server
      apps.kubernetes.io/pod-index: "2"
      controller-revision-hash: dapr-placement-server-54ccd89bf
      statefulset.kubernetes.io/pod-name: dapr-placement-server-2
    name: dapr-placement-server-2
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: dapr-placement-server
      uid: 93fe3f6e-c66d-4bdc-86a1-1fd17225e0c8
    resourceVersion: "364"
    uid: a2fec029-dd1b-49d3-bab1-3e8c0a4bf453
  spec:
    containers:
    - image: example.com/dapr-placement-server:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostname: dapr-placement-server-2
    nodeName: new-2
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    subdomain: dapr-placement-server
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
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/dapr-placement-server:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:17Z"
    phase: Running
    podIP: 198.18.0.14
    podIPs:
    - ip: 198.18.0.14
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:17Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:17Z"
    generateName: dapr-scheduler-server-
    generation: 1
    labels:
      app: dapr-scheduler-server
      apps.kubernetes.io/pod-index: "0"
      controller-revision-hash: dapr-scheduler-server-6d6f66997c
      statefulset.kubernetes.io/pod-name: dapr-scheduler-server-0
    name: dapr-scheduler-server-0
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: dapr-scheduler-server
      uid: 42de9fc5-2733-4bb2-b997-f76015306bf8
    resourceVersion: "371"
    uid: c7b46b98-6953-4688-ab1f-29e2113df0bb
  spec:
    containers:
    - image: example.com/dapr-scheduler-server:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostname: dapr-scheduler-server-0
    nodeName: old-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    subdomain: dapr-scheduler-server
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
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/dapr-scheduler-server:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:17Z"
    phase: Running
    podIP: 198.18.0.15
    podIPs:
    - ip: 198.18.0.15
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:17Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:17Z"
    generateName: dapr-scheduler-server-
    generation: 1
    labels:
      app: dapr-scheduler-server
      apps.kubernetes.io/pod-index: "1"
      controller-revision-hash: dapr-scheduler-server-6d6f66997c
      statefulset.kubernetes.io/pod-name: dapr-scheduler-server-1
    name: dapr-scheduler-server-1
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: dapr-scheduler-server
      uid: 42de9fc5-2733-4bb2-b997-f76015306bf8
    resourceVersion: "382"
    uid: 375a4062-4f59-43b2-8396-ee2779459804
  spec:
    containers:
    - image: example.com/dapr-scheduler-server:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostname: dapr-scheduler-server-1
    nodeName: new-2
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    subdomain: dapr-scheduler-server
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
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/dapr-scheduler-server:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:17Z"
    phase: Running
    podIP: 198.18.0.17
    podIPs:
    - ip: 198.18.0.17
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:17Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:17Z"
    generateName: dapr-scheduler-server-
    generation: 1
    labels:
      app: dapr-scheduler-server
      apps.kubernetes.io/pod-index: "2"
      controller-revision-hash: dapr-scheduler-server-6d6f66997c
      statefulset.kubernetes.io/pod-name: dapr-scheduler-server-2
    name: dapr-scheduler-server-2
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: dapr-scheduler-server
      uid: 42de9fc5-2733-4bb2-b997-f76015306bf8
    resourceVersion: "380"
    uid: 97c059ed-ef30-4b34-a645-dcb18a3b015d
  spec:
    containers:
    - image: example.com/dapr-scheduler-server:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostname: dapr-scheduler-server-2
    nodeName: new-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    subdomain: dapr-scheduler-server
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
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/dapr-scheduler-server:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:17Z"
    phase: Running
    podIP: 198.18.0.16
    podIPs:
    - ip: 198.18.0.16
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:17Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:16Z"
    generateName: dapr-sentry-b5bb687b6-
    generation: 1
    labels:
      app: dapr-sentry
      pod-template-hash: b5bb687b6
    name: dapr-sentry-b5bb687b6-76m2j
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: dapr-sentry-b5bb687b6
      uid: 2c80cf78-2fc3-4144-830a-1e4c62a12762
    resourceVersion: "300"
    uid: ea174a68-648a-4ddb-a99b-c177001e0ccf
  spec:
    containers:
    - image: example.com/dapr-sentry:1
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
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/dapr-sentry:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:16Z"
    phase: Running
    podIP: 198.18.0.7
    podIPs:
    - ip: 198.18.0.7
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:16Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:16Z"
    generateName: dapr-sentry-b5bb687b6-
    generation: 1
    labels:
      app: dapr-sentry
      pod-template-hash: b5bb687b6
    name: dapr-sentry-b5bb687b6-7mt2r
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: dapr-sentry-b5bb687b6
      uid: 2c80cf78-2fc3-4144-830a-1e4c62a12762
    resourceVersion: "287"
    uid: dd57b1af-f482-4f15-9db6-f0a7b1012df6
  spec:
    containers:
    - image: example.com/dapr-sentry:1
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
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/dapr-sentry:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:16Z"
    phase: Running
    podIP: 198.18.0.6
    podIPs:
    - ip: 198.18.0.6
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:16Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:16Z"
    generateName: dapr-sentry-b5bb687b6-
    generation: 1
    labels:
      app: dapr-sentry
      pod-template-hash: b5bb687b6
    name: dapr-sentry-b5bb687b6-qnnfj
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: dapr-sentry-b5bb687b6
      uid: 2c80cf78-2fc3-4144-830a-1e4c62a12762
    resourceVersion: "302"
    uid: 575c17f0-0219-4d49-9be6-41a7d3c382ea
  spec:
    containers:
    - image: example.com/dapr-sentry:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: new-2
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
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/dapr-sentry:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:16Z"
    phase: Running
    podIP: 198.18.0.8
    podIPs:
    - ip: 198.18.0.8
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:16Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:16Z"
    generateName: dapr-sidecar-injector-6d85bffcfb-
    generation: 1
    labels:
      app: dapr-sidecar-injector
      pod-template-hash: 6d85bffcfb
    name: dapr-sidecar-injector-6d85bffcfb-5jjk4
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: dapr-sidecar-injector-6d85bffcfb
      uid: 887c04e8-d189-48c1-b2f2-949475545388
    resourceVersion: "319"
    uid: 3c4a3665-d82d-4bf8-8b21-adf033d0cb32
  spec:
    containers:
    - image: example.com/dapr-sidecar-injector:1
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
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/dapr-sidecar-injector:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:16Z"
    phase: Running
    podIP: 198.18.0.9
    podIPs:
    - ip: 198.18.0.9
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:16Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:16Z"
    generateName: dapr-sidecar-injector-6d85bffcfb-
    generation: 1
    labels:
      app: dapr-sidecar-injector
      pod-template-hash: 6d85bffcfb
    name: dapr-sidecar-injector-6d85bffcfb-f5bl4
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: dapr-sidecar-injector-6d85bffcfb
      uid: 887c04e8-d189-48c1-b2f2-949475545388
    resourceVersion: "325"
    uid: bfff143f-fa9b-48a8-8487-9e991f0c8ca3
  spec:
    containers:
    - image: example.com/dapr-sidecar-injector:1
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
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/dapr-sidecar-injector:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:16Z"
    phase: Running
    podIP: 198.18.0.10
    podIPs:
    - ip: 198.18.0.10
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:16Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:16Z"
    generateName: dapr-sidecar-injector-6d85bffcfb-
    generation: 1
    labels:
      app: dapr-sidecar-injector
      pod-template-hash: 6d85bffcfb
    name: dapr-sidecar-injector-6d85bffcfb-g2t2l
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: dapr-sidecar-injector-6d85bffcfb
      uid: 887c04e8-d189-48c1-b2f2-949475545388
    resourceVersion: "328"
    uid: bb743fa2-9d42-4f56-9e8a-a8489d360596
  spec:
    containers:
    - image: example.com/dapr-sidecar-injector:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: new-2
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
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:16Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/dapr-sidecar-injector:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:16Z"
    phase: Running
    podIP: 198.18.0.11
    podIPs:
    - ip: 198.18.0.11
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:16Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:17Z"
    generateName: kong-kong-57f79bf7f8-
    generation: 1
    labels:
      app: kong-kong
      pod-template-hash: 57f79bf7f8
    name: kong-kong-57f79bf7f8-4kbdr
    namespace: kong
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: kong-kong-57f79bf7f8
      uid: 20cb1347-ef61-4c55-bc90-84a96b9672c4
    resourceVersion: "404"
    uid: 18912214-3c18-4234-8501-f306da0603ce
  spec:
    containers:
    - image: example.com/kong-kong:1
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
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/kong-kong:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:17Z"
    phase: Running
    podIP: 198.18.0.18
    podIPs:
    - ip: 198.18.0.18
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:17Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:17Z"
    generateName: kong-kong-57f79bf7f8-
    generation: 1
    labels:
      app: kong-kong
      pod-template-hash: 57f79bf7f8
    name: kong-kong-57f79bf7f8-9t4wh
    namespace: kong
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: kong-kong-57f79bf7f8
      uid: 20cb1347-ef61-4c55-bc90-84a96b9672c4
    resourceVersion: "417"
    uid: 8ea27523-9715-468b-9731-82228a820a82
  spec:
    containers:
    - image: example.com/kong-kong:1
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
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/kong-kong:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:17Z"
    phase: Running
    podIP: 198.18.0.19
    podIPs:
    - ip: 198.18.0.19
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:17Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:17Z"
    generateName: checkout-757b7c4654-
    generation: 1
    labels:
      app: checkout
      pod-template-hash: 757b7c4654
    name: checkout-757b7c4654-srhqn
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: checkout-757b7c4654
      uid: 6e015173-6fb5-413e-8804-ef50998f036f
    resourceVersion: "431"
    uid: 6152f8b8-300b-4699-b782-de6006d0b670
  spec:
    containers:
    - image: example.com/checkout:1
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
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:17Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: example.com/checkout:1
      imageID: ""
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: "2026-12-25T12:27:17Z"
    phase: Running
    podIP: 198.18.0.20
    podIPs:
    - ip: 198.18.0.20
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:17Z"
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
      meta.helm.sh/release-name: dapr
      meta.helm.sh/release-namespace: dapr-system
    creationTimestamp: "2026-12-25T12:27:16Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: dapr-operator
    namespace: dapr-system
    resourceVersion: "299"
    uid: f6e2bf07-5490-4b64-a519-e8a171251ed8
  spec:
    progressDeadlineSeconds: 600
    replicas: 3
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: dapr-operator
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: dapr-operator
      spec:
        containers:
        - image: example.com/dapr-operator:1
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
    - lastTransitionTime: "2026-12-25T12:27:16Z"
      lastUpdateTime: "2026-12-25T12:27:16Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-25T12:27:16Z"
      lastUpdateTime: "2026-12-25T12:27:16Z"
      message: ReplicaSet "dapr-operator-58888dc8d8" has successfully progressed.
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
      meta.helm.sh/release-name: dapr
      meta.helm.sh/release-namespace: dapr-system
    creationTimestamp: "2026-12-25T12:27:16Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: dapr-sentry
    namespace: dapr-system
    resourceVersion: "339"
    uid: 2c7fcddb-eecd-4e96-b0df-bc60a2ff2759
  spec:
    progressDeadlineSeconds: 600
    replicas: 3
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: dapr-sentry
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: dapr-sentry
      spec:
        containers:
        - image: example.com/dapr-sentry:1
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
    - lastTransitionTime: "2026-12-25T12:27:16Z"
      lastUpdateTime: "2026-12-25T12:27:16Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-25T12:27:16Z"
      lastUpdateTime: "2026-12-25T12:27:16Z"
      message: ReplicaSet "dapr-sentry-b5bb687b6" has successfully progressed.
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
      meta.helm.sh/release-name: dapr
      meta.helm.sh/release-namespace: dapr-system
    creationTimestamp: "2026-12-25T12:27:16Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: dapr-sidecar-injector
    namespace: dapr-system
    resourceVersion: "340"
    uid: 00f6c225-7a4b-48e0-b03e-a2ddddd0e9c2
  spec:
    progressDeadlineSeconds: 600
    replicas: 3
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: dapr-sidecar-injector
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: dapr-sidecar-injector
      spec:
        containers:
        - image: example.com/dapr-sidecar-injector:1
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
    - lastTransitionTime: "2026-12-25T12:27:16Z"
      lastUpdateTime: "2026-12-25T12:27:16Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-25T12:27:16Z"
      lastUpdateTime: "2026-12-25T12:27:16Z"
      message: ReplicaSet "dapr-sidecar-injector-6d85bffcfb" has successfully progressed.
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
      meta.helm.sh/release-name: kong
      meta.helm.sh/release-namespace: kong
    creationTimestamp: "2026-12-25T12:27:17Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: kong-kong
    namespace: kong
    resourceVersion: "425"
    uid: 3b17d926-8cd9-4be0-a2ff-0fa41f9aadc2
  spec:
    progressDeadlineSeconds: 600
    replicas: 2
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: kong-kong
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: kong-kong
      spec:
        containers:
        - image: example.com/kong-kong:1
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
    availableReplicas: 2
    conditions:
    - lastTransitionTime: "2026-12-25T12:27:17Z"
      lastUpdateTime: "2026-12-25T12:27:17Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-25T12:27:17Z"
      lastUpdateTime: "2026-12-25T12:27:17Z"
      message: ReplicaSet "kong-kong-57f79bf7f8" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 2
    replicas: 2
    updatedReplicas: 2
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-25T12:27:17Z"
    generation: 1
    name: checkout
    namespace: shop
    resourceVersion: "434"
    uid: aa790cf6-0961-40bf-b03d-ee5965755c98
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: checkout
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: checkout
      spec:
        containers:
        - image: example.com/checkout:1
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
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-25T12:27:17Z"
      lastUpdateTime: "2026-12-25T12:27:17Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-25T12:27:17Z"
      lastUpdateTime: "2026-12-25T12:27:17Z"
      message: ReplicaSet "checkout-757b7c4654" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "3"
      deployment.kubernetes.io/max-replicas: "4"
      deployment.kubernetes.io/revision: "1"
      meta.helm.sh/release-name: dapr
      meta.helm.sh/release-namespace: dapr-system
    creationTimestamp: "2026-12-25T12:27:16Z"
    generation: 1
    labels:
      app: dapr-operator
      pod-template-hash: 58888dc8d8
    name: dapr-operator-58888dc8d8
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: dapr-operator
      uid: f6e2bf07-5490-4b64-a519-e8a171251ed8
    resourceVersion: "293"
    uid: 7aad5412-3d40-460a-ac22-8a519099c51c
  spec:
    replicas: 3
    selector:
      matchLabels:
        app: dapr-operator
        pod-template-hash: 58888dc8d8
    template:
      metadata:
        labels:
          app: dapr-operator
          pod-template-hash: 58888dc8d8
      spec:
        containers:
        - image: example.com/dapr-operator:1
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
      meta.helm.sh/release-name: dapr
      meta.helm.sh/release-namespace: dapr-system
    creationTimestamp: "2026-12-25T12:27:16Z"
    generation: 1
    labels:
      app: dapr-sentry
      pod-template-hash: b5bb687b6
    name: dapr-sentry-b5bb687b6
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: dapr-sentry
      uid: 2c7fcddb-eecd-4e96-b0df-bc60a2ff2759
    resourceVersion: "331"
    uid: 2c80cf78-2fc3-4144-830a-1e4c62a12762
  spec:
    replicas: 3
    selector:
      matchLabels:
        app: dapr-sentry
        pod-template-hash: b5bb687b6
    template:
      metadata:
        labels:
          app: dapr-sentry
          pod-template-hash: b5bb687b6
      spec:
        containers:
        - image: example.com/dapr-sentry:1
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
      meta.helm.sh/release-name: dapr
      meta.helm.sh/release-namespace: dapr-system
    creationTimestamp: "2026-12-25T12:27:16Z"
    generation: 1
    labels:
      app: dapr-sidecar-injector
      pod-template-hash: 6d85bffcfb
    name: dapr-sidecar-injector-6d85bffcfb
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: dapr-sidecar-injector
      uid: 00f6c225-7a4b-48e0-b03e-a2ddddd0e9c2
    resourceVersion: "335"
    uid: 887c04e8-d189-48c1-b2f2-949475545388
  spec:
    replicas: 3
    selector:
      matchLabels:
        app: dapr-sidecar-injector
        pod-template-hash: 6d85bffcfb
    template:
      metadata:
        labels:
          app: dapr-sidecar-injector
          pod-template-hash: 6d85bffcfb
      spec:
        containers:
        - image: example.com/dapr-sidecar-injector:1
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
      deployment.kubernetes.io/desired-replicas: "2"
      deployment.kubernetes.io/max-replicas: "3"
      deployment.kubernetes.io/revision: "1"
      meta.helm.sh/release-name: kong
      meta.helm.sh/release-namespace: kong
    creationTimestamp: "2026-12-25T12:27:17Z"
    generation: 1
    labels:
      app: kong-kong
      pod-template-hash: 57f79bf7f8
    name: kong-kong-57f79bf7f8
    namespace: kong
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: kong-kong
      uid: 3b17d926-8cd9-4be0-a2ff-0fa41f9aadc2
    resourceVersion: "422"
    uid: 20cb1347-ef61-4c55-bc90-84a96b9672c4
  spec:
    replicas: 2
    selector:
      matchLabels:
        app: kong-kong
        pod-template-hash: 57f79bf7f8
    template:
      metadata:
        labels:
          app: kong-kong
          pod-template-hash: 57f79bf7f8
      spec:
        containers:
        - image: example.com/kong-kong:1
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
    availableReplicas: 2
    fullyLabeledReplicas: 2
    observedGeneration: 1
    readyReplicas: 2
    replicas: 2
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "1"
      deployment.kubernetes.io/max-replicas: "2"
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-25T12:27:17Z"
    generation: 1
    labels:
      app: checkout
      pod-template-hash: 757b7c4654
    name: checkout-757b7c4654
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: checkout
      uid: aa790cf6-0961-40bf-b03d-ee5965755c98
    resourceVersion: "433"
    uid: 6e015173-6fb5-413e-8804-ef50998f036f
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: checkout
        pod-template-hash: 757b7c4654
    template:
      metadata:
        labels:
          app: checkout
          pod-template-hash: 757b7c4654
      spec:
        containers:
        - image: example.com/checkout:1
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
    availableReplicas: 1
    fullyLabeledReplicas: 1
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    annotations:
      meta.helm.sh/release-name: dapr
      meta.helm.sh/release-namespace: dapr-system
    creationTimestamp: "2026-12-25T12:27:16Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: dapr-placement-server
    namespace: dapr-system
    resourceVersion: "375"
    uid: 93fe3f6e-c66d-4bdc-86a1-1fd17225e0c8
  spec:
    persistentVolumeClaimRetentionPolicy:
      whenDeleted: Retain
      whenScaled: Retain
    podManagementPolicy: Parallel
    replicas: 3
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: dapr-placement-server
    serviceName: dapr-placement-server
    template:
      metadata:
        labels:
          app: dapr-placement-server
      spec:
        containers:
        - image: example.com/dapr-placement-server:1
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
    updateStrategy:
      rollingUpdate:
        partition: 0
      type: RollingUpdate
  status:
    availableReplicas: 3
    collisionCount: 0
    currentReplicas: 3
    currentRevision: dapr-placement-server-54ccd89bf
    observedGeneration: 1
    readyReplicas: 3
    replicas: 3
    updateRevision: dapr-placement-server-54ccd89bf
    updatedReplicas: 3
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    annotations:
      meta.helm.sh/release-name: dapr
      meta.helm.sh/release-namespace: dapr-system
    creationTimestamp: "2026-12-25T12:27:16Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: dapr-scheduler-server
    namespace: dapr-system
    resourceVersion: "399"
    uid: 42de9fc5-2733-4bb2-b997-f76015306bf8
  spec:
    persistentVolumeClaimRetentionPolicy:
      whenDeleted: Retain
      whenScaled: Retain
    podManagementPolicy: Parallel
    replicas: 3
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: dapr-scheduler-server
    serviceName: dapr-scheduler-server
    template:
      metadata:
        labels:
          app: dapr-scheduler-server
      spec:
        containers:
        - image: example.com/dapr-scheduler-server:1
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
    updateStrategy:
      rollingUpdate:
        partition: 0
      type: RollingUpdate
  status:
    availableReplicas: 3
    collisionCount: 0
    currentReplicas: 3
    currentRevision: dapr-scheduler-server-6d6f66997c
    observedGeneration: 1
    readyReplicas: 3
    replicas: 3
    updateRevision: dapr-scheduler-server-6d6f66997c
    updatedReplicas: 3
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    annotations:
      meta.helm.sh/release-name: dapr
      meta.helm.sh/release-namespace: dapr-system
    creationTimestamp: "2026-12-25T12:27:16Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: dapr-operator-disruption-budget
    namespace: dapr-system
    resourceVersion: "448"
    uid: c786fced-166c-4a22-be25-637934391013
  spec:
    maxUnavailable: 25%
    selector:
      matchLabels:
        app: dapr-operator
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T12:27:16Z"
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
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    creationTimestamp: "2026-12-25T12:27:18Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: kyverno
      generate.kyverno.io/policy-name: generate-pdb
      generate.kyverno.io/policy-namespace: ""
      generate.kyverno.io/rule-name: generate-pdb
      generate.kyverno.io/trigger-group: apps
      generate.kyverno.io/trigger-kind: Deployment
      generate.kyverno.io/trigger-namespace: dapr-system
      generate.kyverno.io/trigger-uid: f6e2bf07-5490-4b64-a519-e8a171251ed8
      generate.kyverno.io/trigger-version: v1
    name: dapr-operator-pdb
    namespace: dapr-system
    resourceVersion: "450"
    uid: 4cf84b62-9cca-449e-92bf-3d3c0b6e3e79
  spec:
    minAvailable: 1
    selector:
      matchLabels:
        app: dapr-operator
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T12:27:18Z"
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
      meta.helm.sh/release-name: dapr
      meta.helm.sh/release-namespace: dapr-system
    creationTimestamp: "2026-12-25T12:27:16Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: dapr-placement-server-disruption-budget
    namespace: dapr-system
    resourceVersion: "451"
    uid: 04b3a577-275e-4bf2-8a89-6e9573b62ba3
  spec:
    maxUnavailable: 25%
    selector:
      matchLabels:
        app: dapr-placement-server
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T12:27:17Z"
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
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    annotations:
      meta.helm.sh/release-name: dapr
      meta.helm.sh/release-namespace: dapr-system
    creationTimestamp: "2026-12-25T12:27:17Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: dapr-scheduler-server-disruption-budget
    namespace: dapr-system
    resourceVersion: "454"
    uid: 54005287-a320-48af-9dd1-e9a526f73270
  spec:
    maxUnavailable: 25%
    selector:
      matchLabels:
        app: dapr-scheduler-server
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T12:27:17Z"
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
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    annotations:
      meta.helm.sh/release-name: dapr
      meta.helm.sh/release-namespace: dapr-system
    creationTimestamp: "2026-12-25T12:27:16Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: dapr-sentry-budget
    namespace: dapr-system
    resourceVersion: "456"
    uid: 26ba15e3-4b5b-49c1-bd60-b7cc5237180e
  spec:
    maxUnavailable: 25%
    selector:
      matchLabels:
        app: dapr-sentry
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T12:27:16Z"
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
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    creationTimestamp: "2026-12-25T12:27:18Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: kyverno
      generate.kyverno.io/policy-name: generate-pdb
      generate.kyverno.io/policy-namespace: ""
      generate.kyverno.io/rule-name: generate-pdb
      generate.kyverno.io/trigger-group: apps
      generate.kyverno.io/trigger-kind: Deployment
      generate.kyverno.io/trigger-namespace: dapr-system
      generate.kyverno.io/trigger-uid: 2c7fcddb-eecd-4e96-b0df-bc60a2ff2759
      generate.kyverno.io/trigger-version: v1
    name: dapr-sentry-pdb
    namespace: dapr-system
    resourceVersion: "457"
    uid: c3b82a19-4767-4bcc-8dba-e3456a9838cf
  spec:
    minAvailable: 1
    selector:
      matchLabels:
        app: dapr-sentry
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T12:27:18Z"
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
      meta.helm.sh/release-name: dapr
      meta.helm.sh/release-namespace: dapr-system
    creationTimestamp: "2026-12-25T12:27:16Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: dapr-sidecar-injector-disruption-budget
    namespace: dapr-system
    resourceVersion: "459"
    uid: 065302d7-bafa-4b95-bbb3-51cdc9bde60c
  spec:
    maxUnavailable: 25%
    selector:
      matchLabels:
        app: dapr-sidecar-injector
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T12:27:16Z"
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
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    creationTimestamp: "2026-12-25T12:27:18Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: kyverno
      generate.kyverno.io/policy-name: generate-pdb
      generate.kyverno.io/policy-namespace: ""
      generate.kyverno.io/rule-name: generate-pdb
      generate.kyverno.io/trigger-group: apps
      generate.kyverno.io/trigger-kind: Deployment
      generate.kyverno.io/trigger-namespace: dapr-system
      generate.kyverno.io/trigger-uid: 00f6c225-7a4b-48e0-b03e-a2ddddd0e9c2
      generate.kyverno.io/trigger-version: v1
    name: dapr-sidecar-injector-pdb
    namespace: dapr-system
    resourceVersion: "461"
    uid: ccded360-ba83-4c36-b398-dd0c11ca759c
  spec:
    minAvailable: 1
    selector:
      matchLabels:
        app: dapr-sidecar-injector
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T12:27:18Z"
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
      meta.helm.sh/release-name: kong
      meta.helm.sh/release-namespace: kong
    creationTimestamp: "2026-12-25T12:27:17Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: kong-kong
    namespace: kong
    resourceVersion: "463"
    uid: 998a042e-3a7e-43b1-9851-b5eed4530ea0
  spec:
    maxUnavailable: 50%
    selector:
      matchLabels:
        app: kong-kong
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T12:27:17Z"
      message: ""
      observedGeneration: 1
      reason: SufficientPods
      status: "True"
      type: DisruptionAllowed
    currentHealthy: 2
    desiredHealthy: 1
    disruptionsAllowed: 1
    expectedPods: 2
    observedGeneration: 1
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    creationTimestamp: "2026-12-25T12:27:18Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: kyverno
      generate.kyverno.io/policy-name: generate-pdb
      generate.kyverno.io/policy-namespace: ""
      generate.kyverno.io/rule-name: generate-pdb
      generate.kyverno.io/trigger-group: apps
      generate.kyverno.io/trigger-kind: Deployment
      generate.kyverno.io/trigger-namespace: kong
      generate.kyverno.io/trigger-uid: 3b17d926-8cd9-4be0-a2ff-0fa41f9aadc2
      generate.kyverno.io/trigger-version: v1
    name: kong-kong-pdb
    namespace: kong
    resourceVersion: "466"
    uid: 51d8d4f8-4b0e-4fd4-a456-705e40bb9a3a
  spec:
    minAvailable: 1
    selector:
      matchLabels:
        app: kong-kong
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T12:27:18Z"
      message: ""
      observedGeneration: 1
      reason: SufficientPods
      status: "True"
      type: DisruptionAllowed
    currentHealthy: 2
    desiredHealthy: 1
    disruptionsAllowed: 1
    expectedPods: 2
    observedGeneration: 1
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    creationTimestamp: "2026-12-25T12:27:18Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: kyverno
      generate.kyverno.io/policy-name: generate-pdb
      generate.kyverno.io/policy-namespace: ""
      generate.kyverno.io/rule-name: generate-pdb
      generate.kyverno.io/trigger-group: apps
      generate.kyverno.io/trigger-kind: Deployment
      generate.kyverno.io/trigger-namespace: shop
      generate.kyverno.io/trigger-uid: aa790cf6-0961-40bf-b03d-ee5965755c98
      generate.kyverno.io/trigger-version: v1
    name: checkout-pdb
    namespace: shop
    resourceVersion: "467"
    uid: c3ad3b90-0fb9-4818-9b79-bb759e6d0f66
  spec:
    minAvailable: 1
    selector:
      matchLabels:
        app: checkout
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T12:27:18Z"
      message: ""
      observedGeneration: 1
      reason: InsufficientPods
      status: "False"
      type: DisruptionAllowed
    currentHealthy: 1
    desiredHealthy: 1
    disruptionsAllowed: 0
    expectedPods: 1
    observedGeneration: 1
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: "2026-12-25T12:27:13Z"
    labels:
      component: apiserver
      provider: kubernetes
    name: kubernetes
    namespace: default
    resourceVersion: "197"
    uid: 139ed4d5-b523-4e4f-a337-6f0fd335636e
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
      targetPort: 39593
    sessionAffinity: None
    type: ClusterIP
  status:
    loadBalancer: {}
- apiVersion: scheduling.k8s.io/v1
  description: Used for system critical pods that must run in the cluster, but can
    be moved to another node if necessary.
  kind: PriorityClass
  metadata:
    creationTimestamp: "2026-12-25T12:27:12Z"
    generation: 1
    name: system-cluster-critical
    resourceVersion: "64"
    uid: ca5006e5-505d-4809-8b09-46da5b4e3da3
  preemptionPolicy: PreemptLowerPriority
  value: 2000000000
- apiVersion: scheduling.k8s.io/v1
  description: Used for system critical pods that must not be moved from their current
    node.
  kind: PriorityClass
  metadata:
    creationTimestamp: "2026-12-25T12:27:12Z"
    generation: 1
    name: system-node-critical
    resourceVersion: "63"
    uid: f59ce35a-cbc2-45a7-b77c-f2467e2c627b
  preemptionPolicy: PreemptLowerPriority
  value: 2000001000
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata:
    creationTimestamp: "2026-12-25T12:27:18Z"
    generation: 1
    name: generate-pdb
    resourceVersion: "435"
    uid: 4e39f98d-5f39-4f2b-b315-790283b480fb
  spec:
    generateExisting: true
    rules:
    - exclude:
        any:
        - resources:
            namespaces:
            - kube-system
            - kyverno
      generate:
        apiVersion: policy/v1
        data:
          spec:
            minAvailable: 1
            selector:
              matchLabels: '{{request.object.spec.selector.matchLabels}}'
        kind: PodDisruptionBudget
        name: '{{request.object.metadata.name}}-pdb'
        namespace: '{{request.object.metadata.namespace}}'
        synchronize: true
      match:
        any:
        - resources:
            kinds:
            - Deployment
      name: generate-pdb
kind: List
