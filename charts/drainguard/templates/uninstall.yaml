{{- if include "drainguard.changes" . }}
{{- $name := include "drainguard.name" . }}
# A pod that is stopped leaves its fixes to the next, so an uninstall has to put them back first.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}-uninstall
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "drainguard.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 280
  template:
    metadata:
      labels: {{- include "drainguard.labels" . | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      {{- include "drainguard.pod" . | nindent 6 }}
      containers:
        - {{- include "drainguard.container" . | nindent 10 }}
          args: [watch, --stop, --yes, {{ print "--state-namespace=" .Values.stateNamespace | quote }}]
{{- end }}
