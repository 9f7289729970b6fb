{{- $name := include "drainguard.name" . }}
{{- $config := dict "allow" .Values.allow | toYaml }}
# It has no PDB, no local storage and no required affinity, so it never blocks a drain.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "drainguard.watchLabels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "drainguard.watchLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "drainguard.watchLabels" . | nindent 8 }}
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
        checksum/config: {{ sha256sum $config }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "drainguard.pod" . | nindent 6 }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "drainguard.watchLabels" . | nindent 20 }}
      containers:
        - {{- include "drainguard.container" . | nindent 10 }}
          args:
            - watch
            - --max-hold={{ .Values.maxHold }}
            - --metrics-address=:{{ .Values.metrics.port }}
            {{- include "drainguard.fixFlags" . | nindent 12 }}
            {{- if .Values.fix }}
            - --fix
            {{- end }}
            {{- if include "drainguard.changes" . }}
            - --yes
            {{- end }}
            {{- if .Values.allow }}
            - --config=/etc/drainguard/config.yaml
            {{- end }}
          ports:
            - {name: metrics, containerPort: {{ .Values.metrics.port }}}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          {{- if .Values.allow }}
          volumeMounts:
            - {name: config, mountPath: /etc/drainguard, readOnly: true}
      volumes:
        - {name: config, configMap: {name: {{ $name }}-config}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-config
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "drainguard.labels" . | nindent 4 }}
data:
  config.yaml: {{ toJson $config }}
{{- end }}
