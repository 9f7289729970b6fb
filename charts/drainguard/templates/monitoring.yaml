{{- if .Values.metrics.podMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "drainguard.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ merge (include "drainguard.labels" . | fromYaml) .Values.metrics.labels | toJson }}
spec:
  selector:
    matchLabels: {{- include "drainguard.watchLabels" . | nindent 6 }}
  podMetricsEndpoints:
    # The label "namespace" is that of a blocker, and not this pod's.
    - {port: metrics, honorLabels: true}
{{- end }}
{{- if .Values.metrics.prometheusRule }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "drainguard.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ merge (include "drainguard.labels" . | fromYaml) .Values.metrics.labels | toJson }}
spec: {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
