apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T12:27:43Z"
    labels:
      kubernetes.azure.com/agentpool: new
      kubernetes.io/hostname: new-1
      kubernetes.io/os: linux
      topology.kubernetes.io/zone: zone-a
    name: new-1
    resourceVersion: "253"
    uid: f93d9c3e-88d7-483f-ba7c-3310cd39d341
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
    creationTimestamp: "2026-12-25T12:27:43Z"
    labels:
      kubernetes.azure.com/agentpool: new
      kubernetes.io/hostname: new-2
      kubernetes.io/os: linux
      topology.kubernetes.io/zone: zone-a
    name: new-2
    resourceVersion: "255"
    uid: 61007af1-6777-4183-b860-da62d2c8840f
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
    creationTimestamp: "2026-12-25T12:27:43Z"
    labels:
      kubernetes.azure.com/agentpool: old
      kubernetes.io/hostname: old-1
      kubernetes.io/os: linux
      topology.kubernetes.io/zone: zone-a
    name: old-1
    resourceVersion: "250"
    uid: 4a33a9df-7897-44c1-b96f-cf885097c6d3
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
    creationTimestamp: "2026-12-25T12:27:39Z"
    labels:
      kubernetes.io/metadata.name: default
    name: default
    resourceVersion: "15"
    uid: d845cd40-9865-483a-8017-f39dfc49046b
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-25T12:27:39Z"
    labels:
      kubernetes.io/metadata.name: kube-node-lease
    name: kube-node-lease
    resourceVersion: "26"
    uid: f8bb9232-3346-47c2-bd2c-1fe8968eeafd
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-25T12:27:39Z"
    labels:
      kubernetes.io/metadata.name: kube-public
    name: kube-public
    resourceVersion: "7"
    uid: 02ddd2aa-a90c-44bc-bf0a-e4dc6bae9161
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-25T12:27:39Z"
    labels:
      kubernetes.io/metadata.name: kube-system
    name: kube-system
    resourceVersion: "3"
    uid: 23c52d8d-6ea6-4ee3-9753-406f2ab70450
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-25T12:27:43Z"
    labels:
      kubernetes.io/metadata.name: kyverno
    name: kyverno
    resourceVersion: "247"
    uid: 6cd42522-cff0-4a30-bf85-161601b0ff65
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-25T12:27:43Z"
    labels:
      kubernetes.io/metadata.name: shop
    name: shop
    resourceVersion: "263"
    uid: a26db991-4ee8-4bbd-8ad7-4fd73707ae6b
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      lab.example.com/health: oom-killed
    creationTimestamp: "2026-12-25T12:27:43Z"
    generateName: kyverno-admission-controller-65c5fc687f-
    generation: 1
    labels:
      app: kyverno-admission-controller
      pod-template-hash: 65c5fc687f
    name: kyverno-admission-controller-65c5fc687f-952gg
    namespace: kyverno
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: kyverno-admission-controller-65c5fc687f
      uid: 4849e2a7-a1f5-4ff0-a640-f241b32d6350
    resourceVersion: "260"
    uid: d2d45e4b-6e08-44b1-8131-1e3ccc031ea9
  spec:
    containers:
    - image: example.com/kyverno-admission-controller:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        limits:
          memory: 384Mi
        requests:
          memory: 384Mi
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
      lastTransitionTime: "2026-12-25T12:27:43Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:43Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:43Z"
      status: "False"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:43Z"
      status: "False"
      type: Ready
    containerStatuses:
    - image: example.com/kyverno-admission-controller:1
      imageID: ""
      lastState:
        terminated:
          exitCode: 137
          finishedAt: "2026-12-25T12:27:43Z"
          reason: OOMKilled
          startedAt: null
      name: main
      ready: false
      restartCount: 7
      state:
        waiting:
          reason: CrashLoopBackOff
    phase: Running
    podIP: 198.18.0.3
    podIPs:
    - ip: 198.18.0.3
    qosClass: Burstable
    startTime: "2026-12-25T12:27:43Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:43Z"
    generateName: web-b97687b8d-
    generation: 1
    labels:
      app: web
      pod-template-hash: b97687b8d
    name: web-b97687b8d-fwgdt
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-b97687b8d
      uid: 9cfcf4bd-ca35-4b0c-ab1e-66a023766568
    resourceVersion: "290"
    uid: 463e617a-16ae-4656-b0f7-9b07d4d293da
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
      lastTransitionTime: "2026-12-25T12:27:43Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:43Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:43Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:43Z"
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
          startedAt: "2026-12-25T12:27:43Z"
    phase: Running
    podIP: 198.18.0.5
    podIPs:
    - ip: 198.18.0.5
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:43Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:43Z"
    generateName: web-b97687b8d-
    generation: 1
    labels:
      app: web
      pod-template-hash: b97687b8d
    name: web-b97687b8d-gm285
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-b97687b8d
      uid: 9cfcf4bd-ca35-4b0c-ab1e-66a023766568
    resourceVersion: "285"
    uid: 3e172dd0-fa3d-4b87-9577-8ca437e02f73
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
      lastTransitionTime: "2026-12-25T12:27:43Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:43Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:43Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:43Z"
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
          startedAt: "2026-12-25T12:27:43Z"
    phase: Running
    podIP: 198.18.0.4
    podIPs:
    - ip: 198.18.0.4
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:43Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:27:43Z"
    generateName: web-b97687b8d-
    generation: 1
    labels:
      app: web
      pod-template-hash: b97687b8d
    name: web-b97687b8d-lh6sz
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-b97687b8d
      uid: 9cfcf4bd-ca35-4b0c-ab1e-66a023766568
    resourceVersion: "295"
    uid: 61444d51-666a-45fc-8695-4126be478fd3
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
      lastTransitionTime: "2026-12-25T12:27:43Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:43Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:43Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T12:27:43Z"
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
          startedAt: "2026-12-25T12:27:43Z"
    phase: Running
    podIP: 198.18.0.6
    podIPs:
    - ip: 198.18.0.6
    qosClass: BestEffort
    startTime: "2026-12-25T12:27:43Z"
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
      meta.helm.sh/release-name: kyverno
      meta.helm.sh/release-namespace: kyverno
    creationTimestamp: "2026-12-25T12:27:43Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: kyverno-admission-controller
    namespace: kyverno
    resourceVersion: "265"
    uid: 1c6200a9-df62-46e4-b26f-7795c16f590c
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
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
        annotations:
          lab.example.com/health: oom-killed
        labels:
          app: kyverno-admission-controller
      spec:
        containers:
        - image: example.com/kyverno-admission-controller:1
          imagePullPolicy: IfNotPresent
          name: main
          resources:
            limits:
              memory: 384Mi
            requests:
              memory: 384Mi
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T12:27:43Z"
      lastUpdateTime: "2026-12-25T12:27:43Z"
      message: Deployment does not have minimum availability.
      reason: MinimumReplicasUnavailable
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-25T12:27:43Z"
      lastUpdateTime: "2026-12-25T12:27:43Z"
      message: ReplicaSet "kyverno-admission-controller-65c5fc687f" is progressing.
      reason: ReplicaSetUpdated
      status: "True"
      type: Progressing
    observedGeneration: 1
    replicas: 1
    unavailableReplicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-25T12:27:43Z"
    generation: 1
    name: web
    namespace: shop
    resourceVersion: "301"
    uid: 4c0c98f3-281a-4210-85db-6667acfaaf12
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
    - lastTransitionTime: "2026-12-25T12:27:43Z"
      lastUpdateTime: "2026-12-25T12:27:43Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-25T12:27:43Z"
      lastUpdateTime: "2026-12-25T12:27:43Z"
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
      deployment.kubernetes.io/desired-replicas: "1"
      deployment.kubernetes.io/max-replicas: "2"
      deployment.kubernetes.io/revision: "1"
      meta.helm.sh/release-name: kyverno
      meta.helm.sh/release-namespace: kyverno
    creationTimestamp: "2026-12-25T12:27:43Z"
    generation: 1
    labels:
      app: kyverno-admission-controller
      pod-template-hash: 65c5fc687f
    name: kyverno-admission-controller-65c5fc687f
    namespace: kyverno
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: kyverno-admission-controller
      uid: 1c6200a9-df62-46e4-b26f-7795c16f590c
    resourceVersion: "262"
    uid: 4849e2a7-a1f5-4ff0-a640-f241b32d6350
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: kyverno-admission-controller
        pod-template-hash: 65c5fc687f
    template:
      metadata:
        annotations:
          lab.example.com/health: oom-killed
        labels:
          app: kyverno-admission-controller
          pod-template-hash: 65c5fc687f
      spec:
        containers:
        - image: example.com/kyverno-admission-controller:1
          imagePullPolicy: IfNotPresent
          name: main
          resources:
            limits:
              memory: 384Mi
            requests:
              memory: 384Mi
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    fullyLabeledReplicas: 1
    observedGeneration: 1
    replicas: 1
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "3"
      deployment.kubernetes.io/max-replicas: "4"
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-25T12:27:43Z"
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
      uid: 4c0c98f3-281a-4210-85db-6667acfaaf12
    resourceVersion: "300"
    uid: 9cfcf4bd-ca35-4b0c-ab1e-66a023766568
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
    creationTimestamp: "2026-12-25T12:27:43Z"
    generation: 1
    name: web
    namespace: shop
    resourceVersion: "304"
    uid: 1a687d3d-4c9a-4668-860d-e0bdb9490dc3
  spec:
    maxUnavailable: 1
    selector:
      matchLabels:
        app: web
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T12:27:43Z"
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
    creationTimestamp: "2026-12-25T12:27:40Z"
    labels:
      component: apiserver
      provider: kubernetes
    name: kubernetes
    namespace: default
    resourceVersion: "202"
    uid: 3320f602-5661-4b12-9236-db381cf7d784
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
      targetPort: 34663
    sessionAffinity: None
    type: ClusterIP
  status:
    loadBalancer: {}
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: "2026-12-25T12:27:44Z"
    name: kyverno-admission-controller
    namespace: kyverno
    resourceVersion: "309"
    uid: 5c289839-3814-4306-b79c-56daf147017a
  spec:
    clusterIP: 127.77.103.84
    clusterIPs:
    - 127.77.103.84
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - port: 40747
      protocol: TCP
      targetPort: 40747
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
    - 198.18.0.3
    conditions:
      ready: false
      serving: false
      terminating: false
    nodeName: new-1
    targetRef:
      kind: Pod
      name: kyverno-admission-controller-65c5fc687f-952gg
      namespace: kyverno
      uid: d2d45e4b-6e08-44b1-8131-1e3ccc031ea9
    zone: zone-a
  kind: EndpointSlice
  metadata:
    creationTimestamp: "2026-12-25T12:27:44Z"
    generateName: kyverno-admission-controller-
    generation: 2
    labels:
      endpointslice.kubernetes.io/managed-by: endpointslice-controller.k8s.io
      kubernetes.io/service-name: kyverno-admission-controller
    name: kyverno-admission-controller-lf7ld
    namespace: kyverno
    ownerReferences:
    - apiVersion: v1
      blockOwnerDeletion: true
      controller: true
      kind: Service
      name: kyverno-admission-controller
      uid: 5c289839-3814-4306-b79c-56daf147017a
    resourceVersion: "311"
    uid: 2789b020-7de8-47c2-a866-fc63490dd005
  ports:
  - name: ""
    port: 40747
    protocol: TCP
- apiVersion: scheduling.k8s.io/v1
  description: Used for system critical pods that must run in the cluster, but can
    be moved to another node if necessary.
  kind: PriorityClass
  metadata:
    creationTimestamp: "2026-12-25T12:27:40Z"
    generation: 1
    name: system-cluster-critical
    resourceVersion: "64"
    uid: 0d76ae60-a7fc-4b0c-8e3b-c34808d71ea3
  preemptionPolicy: PreemptLowerPriority
  value: 2000000000
- apiVersion: scheduling.k8s.io/v1
  description: Used for system critical pods that must not be moved from their current
    node.
  kind: PriorityClass
  metadata:
    creationTimestamp: "2026-12-25T12:27:40Z"
    generation: 1
    name: system-node-critical
    resourceVersion: "63"
    uid: 5b2be351-d6e9-4690-9da3-4a68881b0d37
  preemptionPolicy: PreemptLowerPriority
  value: 2000001000
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata:
    creationTimestamp: "2026-12-25T12:27:44Z"
    generation: 1
    labels:
      webhook.kyverno.io/managed-by: kyverno
    name: kyverno-resource-validating-webhook-cfg
    resourceVersion: "312"
    uid: 5707cc55-f076-4b8a-b47d-c9188fd08797
  webhooks:
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: kyverno-admission-controller
        namespace: kyverno
        port: 40747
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
    creationTimestamp: "2026-12-25T12:27:44Z"
    generation: 1
    name: require-app-label
    resourceVersion: "302"
    uid: 3d8d8856-5f41-4b8e-a3f5-280178ab6a27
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
