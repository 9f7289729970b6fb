# docs/guides/run-unattended.md is the manual. As it stands here, drainguard only observes.

image:
  # Where you have pushed the image.
  repository: drainguard
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# May change PDBs that are positively identified as generated.
fix: false
# May change these PDBs, each given as NAMESPACE/NAME, whoever made them.
fixPDBs: []
# May add temporary replicas instead of weakening a budget.
surge: false
# Label selectors that mark the PDBs of generators other than Kyverno.
generatedBy: []
# The longest that fixes are held for one node.
maxHold: 2h
# Blockers that are not to be reported, written as under "allow" in a config file.
allow: []
# Sends a dry-run pod before a fix, to see that the replacement would be admitted.
# Kubernetes has no permission for a dry run alone, so this grants the right to create pods.
probe: false

# Where the undo records and the Lease are. Every other drainguard run has to use the same.
# GKE Autopilot and AKS Automatic let nobody write to kube-system, so there name the release's own namespace.
stateNamespace: kube-system

# A Secret in the release's namespace that has the address to which notifications go.
notifySecret:
  name: ""
  key: url

# A CronJob that holds the fixes during a maintenance window. It is off while the schedule is empty.
maintenance:
  schedule: ""
  timeZone: Etc/UTC
  hours: 4
  targets: [--all-nodes, --assume-replacements]
  # AKS may refuse an upgrade for any PDB in the cluster. This deletes, and later recreates, those that overlap.
  allPDBs: true

metrics:
  port: 8080
  # These two need the Prometheus Operator, which may select them by the labels.
  podMonitor: false
  prometheusRule: false
  labels: {}

replicas: 2
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 512Mi}
priorityClassName: ""
nodeSelector: {}
tolerations: []
