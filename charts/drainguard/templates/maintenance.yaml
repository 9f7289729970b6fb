{{- if .Values.maintenance.schedule }}
{{- $name := print (include "drainguard.name" .) "-window" }}
{{- $window := .Values.maintenance }}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "drainguard.labels" . | nindent 4 }}
spec:
  schedule: {{ quote $window.schedule }}
  timeZone: {{ quote $window.timeZone }}
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 1800
  jobTemplate:
    spec:
      # The upgrade evicts this pod too. Its successor makes the fixes again, and this ends it with the window.
      activeDeadlineSeconds: {{ add (mul $window.hours 3600) 600 }}
      backoffLimit: 3
      podFailurePolicy:
        rules:
          - action: Ignore
            onPodConditions: [{type: DisruptionTarget}]
      template:
        metadata:
          labels: {{- include "drainguard.labels" . | nindent 12 }}
          annotations:
            cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
        spec:
          serviceAccountName: {{ $name }}
          restartPolicy: Never
          # The time to put the fixes back.
          terminationGracePeriodSeconds: 90
          {{- include "drainguard.pod" . | nindent 10 }}
          containers:
            - {{- include "drainguard.container" . | nindent 14 }}
              args:
                - fix
                - --best-effort
                - --for={{ $window.hours }}h
                - --yes
                {{- include "drainguard.fixFlags" . | nindent 16 }}
                {{- if $window.allPDBs }}
                - --all-pdbs
                {{- end }}
                {{- range $window.targets }}
                - {{ quote . }}
                {{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "drainguard.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "drainguard.labels" . | nindent 4 }}
rules:
  {{- include "drainguard.readRules" . | nindent 2 }}
  {{- include "drainguard.fixRules" (dict "root" . "pdbs" true) | nindent 2 }}
  {{- if $window.allPDBs }}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [create, delete]}
  {{- end }}
---
{{ include "drainguard.binding" (dict "root" . "account" $name "name" $name) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ quote .Values.stateNamespace }}
  labels: {{- include "drainguard.labels" . | nindent 4 }}
rules:
  {{- include "drainguard.recordRules" . | nindent 2 }}
---
{{ include "drainguard.binding" (dict "root" . "account" $name "name" $name "namespace" .Values.stateNamespace) }}
{{- end }}
