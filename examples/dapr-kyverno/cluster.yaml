apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-29T05:07:51Z"
    labels:
      kubernetes.azure.com/agentpool: new
      kubernetes.io/hostname: new-1
      kubernetes.io/os: linux
      topology.kubernetes.io/zone: zone-a
    name: new-1
    resourceVersion: "248"
    uid: bf118ee5-c39d-4916-8b32-2c7af58e3512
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
    creationTimestamp: "2026-12-29T05:07:51Z"
    labels:
      kubernetes.azure.com/agentpool: new
      kubernetes.io/hostname: new-2
      kubernetes.io/os: linux
      topology.kubernetes.io/zone: zone-a
    name: new-2
    resourceVersion: "249"
    uid: 0af28cf7-f66b-4fcd-93a1-f24013307d98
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
    creationTimestamp: "2026-12-29T05:07:51Z"
    labels:
      kubernetes.azure.com/agentpool: old
      kubernetes.io/hostname: old-1
      kubernetes.io/os: linux
      topology.kubernetes.io/zone: zone-a
    name: old-1
    resourceVersion: "247"
    uid: c71e9b3b-3aed-46f7-9b07-78e2bccc5852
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
    creationTimestamp: "2026-12-29T05:07:51Z"
    labels:
      kubernetes.io/metadata.name: dapr-system
    name: dapr-system
    resourceVersion: "250"
    uid: 9628b209-b46f-4947-8cc0-65cc622c3f6d
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-29T05:07:47Z"
    labels:
      kubernetes.io/metadata.name: default
    name: default
    resourceVersion: "21"
    uid: f590f660-6515-47ed-8909-349b3ccc3a57
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-29T05:07:52Z"
    labels:
      kubernetes.io/metadata.name: kong
    name: kong
    resourceVersion: "380"
    uid: 529a5353-fa3a-4a6b-b381-a07621a650ab
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-29T05:07:47Z"
    labels:
      kubernetes.io/metadata.name: kube-node-lease
    name: kube-node-lease
    resourceVersion: "31"
    uid: cce80252-3b08-4512-bb76-be99e29713f6
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-29T05:07:47Z"
    labels:
      kubernetes.io/metadata.name: kube-public
    name: kube-public
    resourceVersion: "17"
    uid: 75ed96b6-f709-49b8-b498-1bed2192f6dc
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-29T05:07:47Z"
    labels:
      kubernetes.io/metadata.name: kube-system
    name: kube-system
    resourceVersion: "3"
    uid: e400eecd-4165-4e13-a8bd-287d1f42c1fa
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-29T05:07:52Z"
    labels:
      kubernetes.io/metadata.name: shop
    name: shop
    resourceVersion: "406"
    uid: 8037f282-c130-41c9-92c9-c776a4b898ac
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T05:07:51Z"
    generateName: dapr-operator-75d869c7bd-
    generation: 1
    labels:
      app: dapr-operator
      pod-template-hash: 75d869c7bd
    name: dapr-operator-75d869c7bd-j78gw
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: dapr-operator-75d869c7bd
      uid: 511fbe6d-8a23-4c98-81d4-db78a1e1250e
    resourceVersion: "299"
    uid: 1e573f30-f134-464e-b144-0d23e1f9b59a
  spec:
    containers:
    - image: example.com/dapr-operator:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        limits:
          cpu: 350m
          memory: 1Gi
        requests:
          cpu: 350m
          memory: 1Gi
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
      lastTransitionTime: "2026-12-29T05:07:51Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:51Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:51Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:51Z"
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
          startedAt: "2026-12-29T05:07:51Z"
    phase: Running
    podIP: 198.18.0.5
    podIPs:
    - ip: 198.18.0.5
    qosClass: Guaranteed
    startTime: "2026-12-29T05:07:51Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T05:07:51Z"
    generateName: dapr-operator-75d869c7bd-
    generation: 1
    labels:
      app: dapr-operator
      pod-template-hash: 75d869c7bd
    name: dapr-operator-75d869c7bd-rltmt
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: dapr-operator-75d869c7bd
      uid: 511fbe6d-8a23-4c98-81d4-db78a1e1250e
    resourceVersion: "270"
    uid: 31c21d55-f8fa-4f8b-a091-dfa143248126
  spec:
    containers:
    - image: example.com/dapr-operator:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        limits:
          cpu: 350m
          memory: 1Gi
        requests:
          cpu: 350m
          memory: 1Gi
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
      lastTransitionTime: "2026-12-29T05:07:51Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:51Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:51Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:51Z"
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
          startedAt: "2026-12-29T05:07:51Z"
    phase: Running
    podIP: 198.18.0.3
    podIPs:
    - ip: 198.18.0.3
    qosClass: Guaranteed
    startTime: "2026-12-29T05:07:51Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T05:07:51Z"
    generateName: dapr-operator-75d869c7bd-
    generation: 1
    labels:
      app: dapr-operator
      pod-template-hash: 75d869c7bd
    name: dapr-operator-75d869c7bd-t5g2f
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: dapr-operator-75d869c7bd
      uid: 511fbe6d-8a23-4c98-81d4-db78a1e1250e
    resourceVersion: "288"
    uid: 5ec955d3-71e4-447d-b544-d498fa4568f8
  spec:
    containers:
    - image: example.com/dapr-operator:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        limits:
          cpu: 350m
          memory: 1Gi
        requests:
          cpu: 350m
          memory: 1Gi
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
      lastTransitionTime: "2026-12-29T05:07:51Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:51Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:51Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:51Z"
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
          startedAt: "2026-12-29T05:07:51Z"
    phase: Running
    podIP: 198.18.0.4
    podIPs:
    - ip: 198.18.0.4
    qosClass: Guaranteed
    startTime: "2026-12-29T05:07:51Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T05:07:52Z"
    generateName: dapr-placement-server-
    generation: 1
    labels:
      app: dapr-placement-server
      apps.kubernetes.io/pod-index: "0"
      controller-revision-hash: dapr-placement-server-6f55c846bc
      statefulset.kubernetes.io/pod-name: dapr-placement-server-0
    name: dapr-placement-server-0
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: dapr-placement-server
      uid: bef23f90-8f75-4183-996e-d713c20306ab
    resourceVersion: "379"
    uid: 59179cec-7808-4f11-99fc-19af5d75cc9c
  spec:
    containers:
    - image: example.com/dapr-placement-server:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        limits:
          cpu: 350m
          memory: 1Gi
        requests:
          cpu: 350m
          memory: 1Gi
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
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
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
          startedAt: "2026-12-29T05:07:52Z"
    phase: Running
    podIP: 198.18.0.12
    podIPs:
    - ip: 198.18.0.12
    qosClass: Guaranteed
    startTime: "2026-12-29T05:07:52Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T05:07:52Z"
    generateName: dapr-placement-server-
    generation: 1
    labels:
      app: dapr-placement-server
      apps.kubernetes.io/pod-index: "1"
      controller-revision-hash: dapr-placement-server-6f55c846bc
      statefulset.kubernetes.io/pod-name: dapr-placement-server-1
    name: dapr-placement-server-1
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: dapr-placement-server
      uid: bef23f90-8f75-4183-996e-d713c20306ab
    resourceVersion: "386"
    uid: ff62fe61-68e1-4c1e-a8d5-a90bcc5375ab
  spec:
    containers:
    - image: example.com/dapr-placement-server:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        limits:
          cpu: 350m
          memory: 1Gi
        requests:
          cpu: 350m
          memory: 1Gi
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
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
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
          startedAt: "2026-12-29T05:07:52Z"
    phase: Running
    podIP: 198.18.0.13
    podIPs:
    - ip: 198.18.0.13
    qosClass: Guaranteed
    startTime: "2026-12-29T05:07:52Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T05:07:52Z"
    generateName: dapr-placement-server-
    generation: 1
    labels:
      app: dapr-placement-server
      apps.kubernetes.io/pod-index: "2"
      controller-revision-hash: dapr-placement-server-6f55c846bc
      statefulset.kubernetes.io/pod-name: dapr-placement-server-2
    name: dapr-placement-server-2
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: dapr-placement-server
      uid: bef23f90-8f75-4183-996e-d713c20306ab
    resourceVersion: "398"
    uid: 46a65d03-543c-4b70-84c6-14096a169054
  spec:
    containers:
    - image: example.com/dapr-placement-server:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        limits:
          cpu: 350m
          memory: 1Gi
        requests:
          cpu: 350m
          memory: 1Gi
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
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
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
          startedAt: "2026-12-29T05:07:52Z"
    phase: Running
    podIP: 198.18.0.14
    podIPs:
    - ip: 198.18.0.14
    qosClass: Guaranteed
    startTime: "2026-12-29T05:07:52Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T05:07:52Z"
    generateName: dapr-scheduler-server-
    generation: 1
    labels:
      app: dapr-scheduler-server
      apps.kubernetes.io/pod-index: "0"
      controller-revision-hash: dapr-scheduler-server-6dc97c7487
      statefulset.kubernetes.io/pod-name: dapr-scheduler-server-0
    name: dapr-scheduler-server-0
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: dapr-scheduler-server
      uid: bc33a5b4-4481-47b5-bfc1-a128c3f2f769
    resourceVersion: "405"
    uid: bc57c6eb-65df-4779-98d9-2b7950506a2b
  spec:
    containers:
    - image: example.com/dapr-scheduler-server:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        limits:
          cpu: 350m
          memory: 1Gi
        requests:
          cpu: 350m
          memory: 1Gi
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
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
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
          startedAt: "2026-12-29T05:07:52Z"
    phase: Running
    podIP: 198.18.0.15
    podIPs:
    - ip: 198.18.0.15
    qosClass: Guaranteed
    startTime: "2026-12-29T05:07:52Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T05:07:52Z"
    generateName: dapr-scheduler-server-
    generation: 1
    labels:
      app: dapr-scheduler-server
      apps.kubernetes.io/pod-index: "1"
      controller-revision-hash: dapr-scheduler-server-6dc97c7487
      statefulset.kubernetes.io/pod-name: dapr-scheduler-server-1
    name: dapr-scheduler-server-1
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: dapr-scheduler-server
      uid: bc33a5b4-4481-47b5-bfc1-a128c3f2f769
    resourceVersion: "435"
    uid: ed9c1245-8d99-4464-91d7-9d9329c5cc85
  spec:
    containers:
    - image: example.com/dapr-scheduler-server:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        limits:
          cpu: 350m
          memory: 1Gi
        requests:
          cpu: 350m
          memory: 1Gi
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
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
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
          startedAt: "2026-12-29T05:07:52Z"
    phase: Running
    podIP: 198.18.0.17
    podIPs:
    - ip: 198.18.0.17
    qosClass: Guaranteed
    startTime: "2026-12-29T05:07:52Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T05:07:52Z"
    generateName: dapr-scheduler-server-
    generation: 1
    labels:
      app: dapr-scheduler-server
      apps.kubernetes.io/pod-index: "2"
      controller-revision-hash: dapr-scheduler-server-6dc97c7487
      statefulset.kubernetes.io/pod-name: dapr-scheduler-server-2
    name: dapr-scheduler-server-2
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: dapr-scheduler-server
      uid: bc33a5b4-4481-47b5-bfc1-a128c3f2f769
    resourceVersion: "417"
    uid: 3d7ff04a-c5ca-4797-9dcc-4cfcd26dab11
  spec:
    containers:
    - image: example.com/dapr-scheduler-server:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        limits:
          cpu: 350m
          memory: 1Gi
        requests:
          cpu: 350m
          memory: 1Gi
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
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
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
          startedAt: "2026-12-29T05:07:52Z"
    phase: Running
    podIP: 198.18.0.16
    podIPs:
    - ip: 198.18.0.16
    qosClass: Guaranteed
    startTime: "2026-12-29T05:07:52Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T05:07:51Z"
    generateName: dapr-sentry-6588f7578-
    generation: 1
    labels:
      app: dapr-sentry
      pod-template-hash: 6588f7578
    name: dapr-sentry-6588f7578-ghzdx
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: dapr-sentry-6588f7578
      uid: eb56c470-6380-4669-af85-6110b3f97b69
    resourceVersion: "310"
    uid: 1ab87b42-3bd1-4d75-966b-e89b0e7f44f5
  spec:
    containers:
    - image: example.com/dapr-sentry:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        limits:
          cpu: 350m
          memory: 1Gi
        requests:
          cpu: 350m
          memory: 1Gi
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
      lastTransitionTime: "2026-12-29T05:07:51Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:51Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:51Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:51Z"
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
          startedAt: "2026-12-29T05:07:51Z"
    phase: Running
    podIP: 198.18.0.6
    podIPs:
    - ip: 198.18.0.6
    qosClass: Guaranteed
    startTime: "2026-12-29T05:07:51Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T05:07:51Z"
    generateName: dapr-sentry-6588f7578-
    generation: 1
    labels:
      app: dapr-sentry
      pod-template-hash: 6588f7578
    name: dapr-sentry-6588f7578-gqprx
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: dapr-sentry-6588f7578
      uid: eb56c470-6380-4669-af85-6110b3f97b69
    resourceVersion: "326"
    uid: e7f3c674-848e-473b-8e39-ca10a0ed1c1e
  spec:
    containers:
    - image: example.com/dapr-sentry:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        limits:
          cpu: 350m
          memory: 1Gi
        requests:
          cpu: 350m
          memory: 1Gi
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
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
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
          startedAt: "2026-12-29T05:07:52Z"
    phase: Running
    podIP: 198.18.0.7
    podIPs:
    - ip: 198.18.0.7
    qosClass: Guaranteed
    startTime: "2026-12-29T05:07:52Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T05:07:51Z"
    generateName: dapr-sentry-6588f7578-
    generation: 1
    labels:
      app: dapr-sentry
      pod-template-hash: 6588f7578
    name: dapr-sentry-6588f7578-w922v
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: dapr-sentry-6588f7578
      uid: eb56c470-6380-4669-af85-6110b3f97b69
    resourceVersion: "335"
    uid: f3e925e5-7c66-41a3-871d-0d31d9c64bd3
  spec:
    containers:
    - image: example.com/dapr-sentry:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        limits:
          cpu: 350m
          memory: 1Gi
        requests:
          cpu: 350m
          memory: 1Gi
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
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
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
          startedAt: "2026-12-29T05:07:52Z"
    phase: Running
    podIP: 198.18.0.8
    podIPs:
    - ip: 198.18.0.8
    qosClass: Guaranteed
    startTime: "2026-12-29T05:07:52Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T05:07:51Z"
    generateName: dapr-sidecar-injector-b4d96bdfb-
    generation: 1
    labels:
      app: dapr-sidecar-injector
      pod-template-hash: b4d96bdfb
    name: dapr-sidecar-injector-b4d96bdfb-bvtn6
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: dapr-sidecar-injector-b4d96bdfb
      uid: ab8b3ad1-987d-42f2-a2d3-1ff3ed88d67b
    resourceVersion: "347"
    uid: 1a172ea8-30d5-4753-8b32-f8a477d0e01c
  spec:
    containers:
    - image: example.com/dapr-sidecar-injector:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        limits:
          cpu: 350m
          memory: 1Gi
        requests:
          cpu: 350m
          memory: 1Gi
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
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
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
          startedAt: "2026-12-29T05:07:52Z"
    phase: Running
    podIP: 198.18.0.9
    podIPs:
    - ip: 198.18.0.9
    qosClass: Guaranteed
    startTime: "2026-12-29T05:07:52Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T05:07:51Z"
    generateName: dapr-sidecar-injector-b4d96bdfb-
    generation: 1
    labels:
      app: dapr-sidecar-injector
      pod-template-hash: b4d96bdfb
    name: dapr-sidecar-injector-b4d96bdfb-m4wt8
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: dapr-sidecar-injector-b4d96bdfb
      uid: ab8b3ad1-987d-42f2-a2d3-1ff3ed88d67b
    resourceVersion: "358"
    uid: 93e637e5-5e8c-4bea-ac15-00b3f1979e2d
  spec:
    containers:
    - image: example.com/dapr-sidecar-injector:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        limits:
          cpu: 350m
          memory: 1Gi
        requests:
          cpu: 350m
          memory: 1Gi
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
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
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
          startedAt: "2026-12-29T05:07:52Z"
    phase: Running
    podIP: 198.18.0.10
    podIPs:
    - ip: 198.18.0.10
    qosClass: Guaranteed
    startTime: "2026-12-29T05:07:52Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T05:07:51Z"
    generateName: dapr-sidecar-injector-b4d96bdfb-
    generation: 1
    labels:
      app: dapr-sidecar-injector
      pod-template-hash: b4d96bdfb
    name: dapr-sidecar-injector-b4d96bdfb-rhbgc
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: dapr-sidecar-injector-b4d96bdfb
      uid: ab8b3ad1-987d-42f2-a2d3-1ff3ed88d67b
    resourceVersion: "371"
    uid: 40a67697-6a24-413d-8f5c-cf2f58a894bd
  spec:
    containers:
    - image: example.com/dapr-sidecar-injector:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        limits:
          cpu: 350m
          memory: 1Gi
        requests:
          cpu: 350m
          memory: 1Gi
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
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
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
          startedAt: "2026-12-29T05:07:52Z"
    phase: Running
    podIP: 198.18.0.11
    podIPs:
    - ip: 198.18.0.11
    qosClass: Guaranteed
    startTime: "2026-12-29T05:07:52Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T05:07:52Z"
    generateName: kong-kong-59445474f8-
    generation: 1
    labels:
      app: kong-kong
      pod-template-hash: 59445474f8
    name: kong-kong-59445474f8-9rbxk
    namespace: kong
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: kong-kong-59445474f8
      uid: 3c0ec298-5f94-4bbc-aa5c-cb05354ac222
    resourceVersion: "451"
    uid: 147100de-c178-4cf6-874c-b475cbe8bdd3
  spec:
    containers:
    - image: example.com/kong-kong:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        limits:
          cpu: 350m
          memory: 1Gi
        requests:
          cpu: 350m
          memory: 1Gi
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
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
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
          startedAt: "2026-12-29T05:07:52Z"
    phase: Running
    podIP: 198.18.0.19
    podIPs:
    - ip: 198.18.0.19
    qosClass: Guaranteed
    startTime: "2026-12-29T05:07:52Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T05:07:52Z"
    generateName: kong-kong-59445474f8-
    generation: 1
    labels:
      app: kong-kong
      pod-template-hash: 59445474f8
    name: kong-kong-59445474f8-s679c
    namespace: kong
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: kong-kong-59445474f8
      uid: 3c0ec298-5f94-4bbc-aa5c-cb05354ac222
    resourceVersion: "444"
    uid: ecde11de-40aa-4b47-8d15-5492cb518148
  spec:
    containers:
    - image: example.com/kong-kong:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        limits:
          cpu: 350m
          memory: 1Gi
        requests:
          cpu: 350m
          memory: 1Gi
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
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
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
          startedAt: "2026-12-29T05:07:52Z"
    phase: Running
    podIP: 198.18.0.18
    podIPs:
    - ip: 198.18.0.18
    qosClass: Guaranteed
    startTime: "2026-12-29T05:07:52Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T05:07:52Z"
    generateName: checkout-5bd6f46754-
    generation: 1
    labels:
      app: checkout
      pod-template-hash: 5bd6f46754
    name: checkout-5bd6f46754-c9vrj
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: checkout-5bd6f46754
      uid: bfd81866-9124-4f5c-b946-bb96bb4e2ba3
    resourceVersion: "460"
    uid: ed9611bc-c67d-4554-b4e2-d56da1e647d6
  spec:
    containers:
    - image: example.com/checkout:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        limits:
          cpu: 350m
          memory: 1Gi
        requests:
          cpu: 350m
          memory: 1Gi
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
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T05:07:52Z"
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
          startedAt: "2026-12-29T05:07:52Z"
    phase: Running
    podIP: 198.18.0.20
    podIPs:
    - ip: 198.18.0.20
    qosClass: Guaranteed
    startTime: "2026-12-29T05:07:52Z"
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
      meta.helm.sh/release-name: dapr
      meta.helm.sh/release-namespace: dapr-system
    creationTimestamp: "2026-12-29T05:07:51Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: dapr-operator
    namespace: dapr-system
    resourceVersion: "323"
    uid: 7e7a77db-46d7-4d89-b748-78bc744f72f0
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
          resources:
            limits:
              cpu: 350m
              memory: 1Gi
            requests:
              cpu: 350m
              memory: 1Gi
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
    - lastTransitionTime: "2026-12-29T05:07:52Z"
      lastUpdateTime: "2026-12-29T05:07:52Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-29T05:07:51Z"
      lastUpdateTime: "2026-12-29T05:07:52Z"
      message: ReplicaSet "dapr-operator-75d869c7bd" has successfully progressed.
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
    creationTimestamp: "2026-12-29T05:07:51Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: dapr-sentry
    namespace: dapr-system
    resourceVersion: "348"
    uid: 09b1eb90-ca6a-492c-8159-57955f9d07af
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
          resources:
            limits:
              cpu: 350m
              memory: 1Gi
            requests:
              cpu: 350m
              memory: 1Gi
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
    - lastTransitionTime: "2026-12-29T05:07:52Z"
      lastUpdateTime: "2026-12-29T05:07:52Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-29T05:07:51Z"
      lastUpdateTime: "2026-12-29T05:07:52Z"
      message: ReplicaSet "dapr-sentry-6588f7578" has successfully progressed.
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
    creationTimestamp: "2026-12-29T05:07:51Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: dapr-sidecar-injector
    namespace: dapr-system
    resourceVersion: "383"
    uid: 8d64df93-24d9-4e58-bbf4-c099ca480dbf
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
          resources:
            limits:
              cpu: 350m
              memory: 1Gi
            requests:
              cpu: 350m
              memory: 1Gi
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
    - lastTransitionTime: "2026-12-29T05:07:52Z"
      lastUpdateTime: "2026-12-29T05:07:52Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-29T05:07:51Z"
      lastUpdateTime: "2026-12-29T05:07:52Z"
      message: ReplicaSet "dapr-sidecar-injector-b4d96bdfb" has successfully progressed.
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
    creationTimestamp: "2026-12-29T05:07:52Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: kong-kong
    namespace: kong
    resourceVersion: "458"
    uid: 45054bd7-d90d-4277-98fd-4ac755718e3f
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
          resources:
            limits:
              cpu: 350m
              memory: 1Gi
            requests:
              cpu: 350m
              memory: 1Gi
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
    - lastTransitionTime: "2026-12-29T05:07:52Z"
      lastUpdateTime: "2026-12-29T05:07:52Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-29T05:07:52Z"
      lastUpdateTime: "2026-12-29T05:07:52Z"
      message: ReplicaSet "kong-kong-59445474f8" has successfully progressed.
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
    creationTimestamp: "2026-12-29T05:07:52Z"
    generation: 1
    name: checkout
    namespace: shop
    resourceVersion: "462"
    uid: 3c498241-717c-44cc-b219-a6391fe6201f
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
          resources:
            limits:
              cpu: 350m
              memory: 1Gi
            requests:
              cpu: 350m
              memory: 1Gi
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
    - lastTransitionTime: "2026-12-29T05:07:52Z"
      lastUpdateTime: "2026-12-29T05:07:52Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-29T05:07:52Z"
      lastUpdateTime: "2026-12-29T05:07:52Z"
      message: ReplicaSet "checkout-5bd6f46754" has successfully progressed.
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
    creationTimestamp: "2026-12-29T05:07:51Z"
    generation: 1
    labels:
      app: dapr-operator
      pod-template-hash: 75d869c7bd
    name: dapr-operator-75d869c7bd
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: dapr-operator
      uid: 7e7a77db-46d7-4d89-b748-78bc744f72f0
    resourceVersion: "316"
    uid: 511fbe6d-8a23-4c98-81d4-db78a1e1250e
  spec:
    replicas: 3
    selector:
      matchLabels:
        app: dapr-operator
        pod-template-hash: 75d869c7bd
    template:
      metadata:
        labels:
          app: dapr-operator
          pod-template-hash: 75d869c7bd
      spec:
        containers:
        - image: example.com/dapr-operator:1
          imagePullPolicy: IfNotPresent
          name: main
          resources:
            limits:
              cpu: 350m
              memory: 1Gi
            requests:
              cpu: 350m
              memory: 1Gi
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
    creationTimestamp: "2026-12-29T05:07:51Z"
    generation: 1
    labels:
      app: dapr-sentry
      pod-template-hash: 6588f7578
    name: dapr-sentry-6588f7578
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: dapr-sentry
      uid: 09b1eb90-ca6a-492c-8159-57955f9d07af
    resourceVersion: "343"
    uid: eb56c470-6380-4669-af85-6110b3f97b69
  spec:
    replicas: 3
    selector:
      matchLabels:
        app: dapr-sentry
        pod-template-hash: 6588f7578
    template:
      metadata:
        labels:
          app: dapr-sentry
          pod-template-hash: 6588f7578
      spec:
        containers:
        - image: example.com/dapr-sentry:1
          imagePullPolicy: IfNotPresent
          name: main
          resources:
            limits:
              cpu: 350m
              memory: 1Gi
            requests:
              cpu: 350m
              memory: 1Gi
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
    creationTimestamp: "2026-12-29T05:07:51Z"
    generation: 1
    labels:
      app: dapr-sidecar-injector
      pod-template-hash: b4d96bdfb
    name: dapr-sidecar-injector-b4d96bdfb
    namespace: dapr-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: dapr-sidecar-injector
      uid: 8d64df93-24d9-4e58-bbf4-c099ca480dbf
    resourceVersion: "375"
    uid: ab8b3ad1-987d-42f2-a2d3-1ff3ed88d67b
  spec:
    replicas: 3
    selector:
      matchLabels:
        app: dapr-sidecar-injector
        pod-template-hash: b4d96bdfb
    template:
      metadata:
        labels:
          app: dapr-sidecar-injector
          pod-template-hash: b4d96bdfb
      spec:
        containers:
        - image: example.com/dapr-sidecar-injector:1
          imagePullPolicy: IfNotPresent
          name: main
          resources:
            limits:
              cpu: 350m
              memory: 1Gi
            requests:
              cpu: 350m
              memory: 1Gi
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
    creationTimestamp: "2026-12-29T05:07:52Z"
    generation: 1
    labels:
      app: kong-kong
      pod-template-hash: 59445474f8
    name: kong-kong-59445474f8
    namespace: kong
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: kong-kong
      uid: 45054bd7-d90d-4277-98fd-4ac755718e3f
    resourceVersion: "455"
    uid: 3c0ec298-5f94-4bbc-aa5c-cb05354ac222
  spec:
    replicas: 2
    selector:
      matchLabels:
        app: kong-kong
        pod-template-hash: 59445474f8
    template:
      metadata:
        labels:
          app: kong-kong
          pod-template-hash: 59445474f8
      spec:
        containers:
        - image: example.com/kong-kong:1
          imagePullPolicy: IfNotPresent
          name: main
          resources:
            limits:
              cpu: 350m
              memory: 1Gi
            requests:
              cpu: 350m
              memory: 1Gi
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
    creationTimestamp: "2026-12-29T05:07:52Z"
    generation: 1
    labels:
      app: checkout
      pod-template-hash: 5bd6f46754
    name: checkout-5bd6f46754
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: checkout
      uid: 3c498241-717c-44cc-b219-a6391fe6201f
    resourceVersion: "461"
    uid: bfd81866-9124-4f5c-b946-bb96bb4e2ba3
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: checkout
        pod-template-hash: 5bd6f46754
    template:
      metadata:
        labels:
          app: checkout
          pod-template-hash: 5bd6f46754
      spec:
        containers:
        - image: example.com/checkout:1
          imagePullPolicy: IfNotPresent
          name: main
          resources:
            limits:
              cpu: 350m
              memory: 1Gi
            requests:
              cpu: 350m
              memory: 1Gi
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
    creationTimestamp: "2026-12-29T05:07:52Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: dapr-placement-server
    namespace: dapr-system
    resourceVersion: "408"
    uid: bef23f90-8f75-4183-996e-d713c20306ab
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
          resources:
            limits:
              cpu: 350m
              memory: 1Gi
            requests:
              cpu: 350m
              memory: 1Gi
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
    currentRevision: dapr-placement-server-6f55c846bc
    observedGeneration: 1
    readyReplicas: 3
    replicas: 3
    updateRevision: dapr-placement-server-6f55c846bc
    updatedReplicas: 3
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    annotations:
      meta.helm.sh/release-name: dapr
      meta.helm.sh/release-namespace: dapr-system
    creationTimestamp: "2026-12-29T05:07:52Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: dapr-scheduler-server
    namespace: dapr-system
    resourceVersion: "437"
    uid: bc33a5b4-4481-47b5-bfc1-a128c3f2f769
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
          resources:
            limits:
              cpu: 350m
              memory: 1Gi
            requests:
              cpu: 350m
              memory: 1Gi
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
    currentRevision: dapr-scheduler-server-6dc97c7487
    observedGeneration: 1
    readyReplicas: 3
    replicas: 3
    updateRevision: dapr-scheduler-server-6dc97c7487
    updatedReplicas: 3
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    annotations:
      meta.helm.sh/release-name: dapr
      meta.helm.sh/release-namespace: dapr-system
    creationTimestamp: "2026-12-29T05:07:51Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: dapr-operator-disruption-budget
    namespace: dapr-system
    resourceVersion: "475"
    uid: 85677c5e-48c0-4ee4-a10f-20f0e8d31531
  spec:
    maxUnavailable: 25%
    selector:
      matchLabels:
        app: dapr-operator
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T05:07:51Z"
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
    creationTimestamp: "2026-12-29T05:07:53Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: kyverno
      generate.kyverno.io/policy-name: generate-pdb
      generate.kyverno.io/policy-namespace: ""
      generate.kyverno.io/rule-name: generate-pdb
      generate.kyverno.io/trigger-group: apps
      generate.kyverno.io/trigger-kind: Deployment
      generate.kyverno.io/trigger-namespace: dapr-system
      generate.kyverno.io/trigger-uid: 7e7a77db-46d7-4d89-b748-78bc744f72f0
      generate.kyverno.io/trigger-version: v1
    name: dapr-operator-pdb
    namespace: dapr-system
    resourceVersion: "477"
    uid: cdf33cb1-b676-44ba-87e2-aa3a08d4b883
  spec:
    minAvailable: 1
    selector:
      matchLabels:
        app: dapr-operator
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T05:07:53Z"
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
    creationTimestamp: "2026-12-29T05:07:52Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: dapr-placement-server-disruption-budget
    namespace: dapr-system
    resourceVersion: "480"
    uid: a72e0b16-3132-405c-9e89-42a2bc8ea6d1
  spec:
    maxUnavailable: 25%
    selector:
      matchLabels:
        app: dapr-placement-server
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T05:07:52Z"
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
    creationTimestamp: "2026-12-29T05:07:52Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: dapr-scheduler-server-disruption-budget
    namespace: dapr-system
    resourceVersion: "483"
    uid: 1dd965ff-a30a-463a-b2ab-5763d528944f
  spec:
    maxUnavailable: 25%
    selector:
      matchLabels:
        app: dapr-scheduler-server
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T05:07:52Z"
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
    creationTimestamp: "2026-12-29T05:07:51Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: dapr-sentry-budget
    namespace: dapr-system
    resourceVersion: "484"
    uid: 1a640d24-b5ba-46cd-bbeb-70903ecc6b11
  spec:
    maxUnavailable: 25%
    selector:
      matchLabels:
        app: dapr-sentry
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T05:07:52Z"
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
    creationTimestamp: "2026-12-29T05:07:53Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: kyverno
      generate.kyverno.io/policy-name: generate-pdb
      generate.kyverno.io/policy-namespace: ""
      generate.kyverno.io/rule-name: generate-pdb
      generate.kyverno.io/trigger-group: apps
      generate.kyverno.io/trigger-kind: Deployment
      generate.kyverno.io/trigger-namespace: dapr-system
      generate.kyverno.io/trigger-uid: 09b1eb90-ca6a-492c-8159-57955f9d07af
      generate.kyverno.io/trigger-version: v1
    name: dapr-sentry-pdb
    namespace: dapr-system
    resourceVersion: "487"
    uid: 19f1d7ef-0260-4915-bdb5-8628478f033a
  spec:
    minAvailable: 1
    selector:
      matchLabels:
        app: dapr-sentry
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T05:07:53Z"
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
    creationTimestamp: "2026-12-29T05:07:51Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: dapr-sidecar-injector-disruption-budget
    namespace: dapr-system
    resourceVersion: "489"
    uid: 4597a0be-e6e1-44bb-b20c-48174dd1399c
  spec:
    maxUnavailable: 25%
    selector:
      matchLabels:
        app: dapr-sidecar-injector
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T05:07:52Z"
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
    creationTimestamp: "2026-12-29T05:07:53Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: kyverno
      generate.kyverno.io/policy-name: generate-pdb
      generate.kyverno.io/policy-namespace: ""
      generate.kyverno.io/rule-name: generate-pdb
      generate.kyverno.io/trigger-group: apps
      generate.kyverno.io/trigger-kind: Deployment
      generate.kyverno.io/trigger-namespace: dapr-system
      generate.kyverno.io/trigger-uid: 8d64df93-24d9-4e58-bbf4-c099ca480dbf
      generate.kyverno.io/trigger-version: v1
    name: dapr-sidecar-injector-pdb
    namespace: dapr-system
    resourceVersion: "491"
    uid: 6b169fab-6088-44be-93fe-5c7529eeb6ca
  spec:
    minAvailable: 1
    selector:
      matchLabels:
        app: dapr-sidecar-injector
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T05:07:53Z"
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
    creationTimestamp: "2026-12-29T05:07:52Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: kong-kong
    namespace: kong
    resourceVersion: "492"
    uid: 08b451b3-eba1-4122-a4b1-e1140ed1f12d
  spec:
    maxUnavailable: 50%
    selector:
      matchLabels:
        app: kong-kong
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T05:07:52Z"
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
    creationTimestamp: "2026-12-29T05:07:53Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: kyverno
      generate.kyverno.io/policy-name: generate-pdb
      generate.kyverno.io/policy-namespace: ""
      generate.kyverno.io/rule-name: generate-pdb
      generate.kyverno.io/trigger-group: apps
      generate.kyverno.io/trigger-kind: Deployment
      generate.kyverno.io/trigger-namespace: kong
      generate.kyverno.io/trigger-uid: 45054bd7-d90d-4277-98fd-4ac755718e3f
      generate.kyverno.io/trigger-version: v1
    name: kong-kong-pdb
    namespace: kong
    resourceVersion: "494"
    uid: ecc82b63-2909-4c6f-a6e0-7dbd8ea1c42a
  spec:
    minAvailable: 1
    selector:
      matchLabels:
        app: kong-kong
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T05:07:53Z"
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
    creationTimestamp: "2026-12-29T05:07:53Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: kyverno
      generate.kyverno.io/policy-name: generate-pdb
      generate.kyverno.io/policy-namespace: ""
      generate.kyverno.io/rule-name: generate-pdb
      generate.kyverno.io/trigger-group: apps
      generate.kyverno.io/trigger-kind: Deployment
      generate.kyverno.io/trigger-namespace: shop
      generate.kyverno.io/trigger-uid: 3c498241-717c-44cc-b219-a6391fe6201f
      generate.kyverno.io/trigger-version: v1
    name: checkout-pdb
    namespace: shop
    resourceVersion: "495"
    uid: a8183666-29a4-41ff-809b-623ab211b942
  spec:
    minAvailable: 1
    selector:
      matchLabels:
        app: checkout
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T05:07:53Z"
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
    creationTimestamp: "2026-12-29T05:07:48Z"
    labels:
      component: apiserver
      provider: kubernetes
    name: kubernetes
    namespace: default
    resourceVersion: "197"
    uid: bfa696b2-3e0c-4607-a6f7-fa11d5f4379c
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
      targetPort: 44575
    sessionAffinity: None
    type: ClusterIP
  status:
    loadBalancer: {}
- apiVersion: scheduling.k8s.io/v1
  description: Used for system critical pods that must run in the cluster, but can
    be moved to another node if necessary.
  kind: PriorityClass
  metadata:
    creationTimestamp: "2026-12-29T05:07:48Z"
    generation: 1
    name: system-cluster-critical
    resourceVersion: "64"
    uid: 0dcb1874-9dbf-4377-b5d7-f2389f9016fe
  preemptionPolicy: PreemptLowerPriority
  value: 2000000000
- apiVersion: scheduling.k8s.io/v1
  description: Used for system critical pods that must not be moved from their current
    node.
  kind: PriorityClass
  metadata:
    creationTimestamp: "2026-12-29T05:07:48Z"
    generation: 1
    name: system-node-critical
    resourceVersion: "63"
    uid: a5fb9cb1-126d-44a4-9312-76c0b19ba9f2
  preemptionPolicy: PreemptLowerPriority
  value: 2000001000
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata:
    creationTimestamp: "2026-12-29T05:07:53Z"
    generation: 1
    name: generate-pdb
    resourceVersion: "463"
    uid: 8fd5cb82-4efb-4e5a-9999-f10383e478c2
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
