apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T12:27:34Z"
    labels:
      kubernetes.azure.com/agentpool: new
      kubernetes.io/hostname: new-1
      kubernetes.io/os: linux
      topology.kubernetes.io/zone: zone-a
    name: new-1
    resourceVersion: "248"
    uid: 22c1cdf5-859c-4660-a1c7-8f095b657312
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
    creationTimestamp: "2026-12-25T12:27:34Z"
    labels:
      kubernetes.azure.com/agentpool: new
      kubernetes.io/hostname: new-2
      kubernetes.io/os: linux
      topology.kubernetes.io/zone: zone-a
    name: new-2
    resourceVersion: "249"
    uid: fe18ed36-5f68-47e7-9194-35720bc51915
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
    creationTimestamp: "2026-12-25T12:27:34Z"
    labels:
      kubernetes.azure.com/agentpool: old
      kubernetes.io/hostname: old-1
      kubernetes.io/os: linux
      topology.kubernetes.io/zone: zone-a
    name: old-1
    resourceVersion: "247"
    uid: 17c9fcbf-dd9c-47f3-a748-f9bbdbe91110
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
    creationTimestamp: "2026-12-25T12:27:30Z"
    labels:
      kubernetes.io/metadata.name: default
    name: default
    resourceVersion: "31"
    uid: 9a634f7c-c5f2-4ae2-a1b2-7c3180a836e4
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-25T12:27:30Z"
    labels:
      kubernetes.io/metadata.name: kube-node-lease
    name: kube-node-lease
    resourceVersion: "34"
    uid: 2662f9f9-ef66-4d9e-b953-32d1ca30e105
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-25T12:27:30Z"
    labels:
      kubernetes.io/metadata.name: kube-public
    name: kube-public
    resourceVersion: "19"
    uid: 453a29f3-516c-4955-af08-98ad592673fd
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-25T12:27:30Z"
    labels:
      kubernetes.io/metadata.name: kube-system
    name: kube-system
    resourceVersion: "11"
    uid: b16091d4-fb53-47e8-b382-0057404c05a6
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-25T12:27:34Z"
    labels:
      kubernetes.io/metadata.name: kyverno
    name: kyverno
    resourceVersion: "250"
    uid: a8eb4da9-ace0-4fea-a9b1-1d452dd759a8
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:34Z"
    generateName: kyverno-admission-controller-5478d4644f-
    generation: 1
    labels:
      app: kyverno-admission-controller
      pod-template-hash: 5478d4644f
    name: kyverno-admission-controller-5478d4644f-4jrhn
    namespace: kyverno
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: kyverno-admission-controller-5478d4644f
      uid: 3e18fcf0-72df-41ea-9596-87cc37bf70fc
    resourceVersion: "264"
    uid: 2c60c234-cb08-4206-85b5-5bccaafea5af
  spec:
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels:
              app: kyverno-admission-controller
          topologyKey: topology.kubernetes.io/zone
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
      lastTransitionTime: "2026-12-25T12:27:34Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:34Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:34Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:34Z"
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
          startedAt: "2026-12-25T12:27:34Z"
    phase: Running
    podIP: 198.18.0.3
    podIPs:
    - ip: 198.18.0.3
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:34Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:34Z"
    generateName: kyverno-admission-controller-5478d4644f-
    generation: 1
    labels:
      app: kyverno-admission-controller
      pod-template-hash: 5478d4644f
    name: kyverno-admission-controller-5478d4644f-fxjz7
    namespace: kyverno
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: kyverno-admission-controller-5478d4644f
      uid: 3e18fcf0-72df-41ea-9596-87cc37bf70fc
    resourceVersion: "276"
    uid: 3f83924f-79eb-4ba3-9979-3017a591bf4f
  spec:
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels:
              app: kyverno-admission-controller
          topologyKey: topology.kubernetes.io/zone
    containers:
    - image: example.com/kyverno-admission-controller:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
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
      lastTransitionTime: "2026-12-25T12:27:34Z"
      message: '0/3 nodes are available: 3 node(s) didn''t match pod anti-affinity
        rules. no new claims to deallocate, preemption: 0/3 nodes are available: 3
        No preemption victims found for incoming pod.'
      observedGeneration: 1
      reason: Unschedulable
      status: "False"
      type: PodScheduled
    phase: Pending
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:34Z"
    generateName: kyverno-admission-controller-5478d4644f-
    generation: 1
    labels:
      app: kyverno-admission-controller
      pod-template-hash: 5478d4644f
    name: kyverno-admission-controller-5478d4644f-w8xmr
    namespace: kyverno
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: kyverno-admission-controller-5478d4644f
      uid: 3e18fcf0-72df-41ea-9596-87cc37bf70fc
    resourceVersion: "271"
    uid: 694bcbba-b50f-472f-acd9-dcac7fda38b1
  spec:
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels:
              app: kyverno-admission-controller
          topologyKey: topology.kubernetes.io/zone
    containers:
    - image: example.com/kyverno-admission-controller:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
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
      lastTransitionTime: "2026-12-25T12:27:34Z"
      message: '0/3 nodes are available: 3 node(s) didn''t match pod anti-affinity
        rules. no new claims to deallocate, preemption: 0/3 nodes are available: 3
        No preemption victims found for incoming pod.'
      observedGeneration: 1
      reason: Unschedulable
      status: "False"
      type: PodScheduled
    phase: Pending
    qosClass: BestEffort
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
      meta.helm.sh/release-name: kyverno
      meta.helm.sh/release-namespace: kyverno
    creationTimestamp: "2026-12-25T12:27:34Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: kyverno-admission-controller
    namespace: kyverno
    resourceVersion: "277"
    uid: ef6fda5d-42d6-4f2e-9d47-b54ad26de2e1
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
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector:
                matchLabels:
                  app: kyverno-admission-controller
              topologyKey: topology.kubernetes.io/zone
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
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-25T12:27:34Z"
      lastUpdateTime: "2026-12-25T12:27:34Z"
      message: Deployment does not have minimum availability.
      reason: MinimumReplicasUnavailable
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-25T12:27:34Z"
      lastUpdateTime: "2026-12-25T12:27:34Z"
      message: ReplicaSet "kyverno-admission-controller-5478d4644f" is progressing.
      reason: ReplicaSetUpdated
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 1
    replicas: 3
    unavailableReplicas: 2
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
    creationTimestamp: "2026-12-25T12:27:34Z"
    generation: 1
    labels:
      app: kyverno-admission-controller
      pod-template-hash: 5478d4644f
    name: kyverno-admission-controller-5478d4644f
    namespace: kyverno
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: kyverno-admission-controller
      uid: ef6fda5d-42d6-4f2e-9d47-b54ad26de2e1
    resourceVersion: "275"
    uid: 3e18fcf0-72df-41ea-9596-87cc37bf70fc
  spec:
    replicas: 3
    selector:
      matchLabels:
        app: kyverno-admission-controller
        pod-template-hash: 5478d4644f
    template:
      metadata:
        labels:
          app: kyverno-admission-controller
          pod-template-hash: 5478d4644f
      spec:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector:
                matchLabels:
                  app: kyverno-admission-controller
              topologyKey: topology.kubernetes.io/zone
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
    availableReplicas: 1
    fullyLabeledReplicas: 3
    observedGeneration: 1
    readyReplicas: 1
    replicas: 3
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    annotations:
      meta.helm.sh/release-name: kyverno
      meta.helm.sh/release-namespace: kyverno
    creationTimestamp: "2026-12-25T12:27:34Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: kyverno-admission-controller
    namespace: kyverno
    resourceVersion: "279"
    uid: 4003dcfc-557e-431c-a601-8c24e7dc1831
  spec:
    minAvailable: 1
    selector:
      matchLabels:
        app: kyverno-admission-controller
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T12:27:34Z"
      message: ""
      observedGeneration: 1
      reason: InsufficientPods
      status: "False"
      type: DisruptionAllowed
    currentHealthy: 1
    desiredHealthy: 1
    disruptionsAllowed: 0
    expectedPods: 3
    observedGeneration: 1
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: "2026-12-25T12:27:31Z"
    labels:
      component: apiserver
      provider: kubernetes
    name: kubernetes
    namespace: default
    resourceVersion: "202"
    uid: 8d16ce26-38aa-473b-80a0-7dd8a019df53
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
      targetPort: 38943
    sessionAffinity: None
    type: ClusterIP
  status:
    loadBalancer: {}
- apiVersion: scheduling.k8s.io/v1
  description: Used for system critical pods that must run in the cluster, but can
    be moved to another node if necessary.
  kind: PriorityClass
  metadata:
    creationTimestamp: "2026-12-25T12:27:31Z"
    generation: 1
    name: system-cluster-critical
    resourceVersion: "64"
    uid: 3bf43163-964e-473b-8ba6-35be7952fe51
  preemptionPolicy: PreemptLowerPriority
  value: 2000000000
- apiVersion: scheduling.k8s.io/v1
  description: Used for system critical pods that must not be moved from their current
    node.
  kind: PriorityClass
  metadata:
    creationTimestamp: "2026-12-25T12:27:31Z"
    generation: 1
    name: system-node-critical
    resourceVersion: "63"
    uid: 1bad1ac4-3739-4340-aa7c-77cf9df94e8d
  preemptionPolicy: PreemptLowerPriority
  value: 2000001000
kind: List
