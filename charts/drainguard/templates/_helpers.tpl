{{- define "drainguard.name" -}}
{{- ternary .Release.Name (print .Release.Name "-drainguard") (contains "drainguard" .Release.Name) | trunc 40 | trimSuffix "-" -}}
{{- end }}

{{- define "drainguard.labels" -}}
app.kubernetes.io/name: drainguard
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "drainguard.watchLabels" -}}
{{ include "drainguard.labels" . }}
app.kubernetes.io/component: watch
{{- end }}

{{/* Not empty if watch may change anything. */}}
{{- define "drainguard.changes" -}}
{{- if or .Values.fix .Values.fixPDBs .Values.surge }}yes{{ end -}}
{{- end }}

{{/* The flags that watch and fix share. */}}
{{- define "drainguard.fixFlags" -}}
- {{ print "--state-namespace=" .Values.stateNamespace | quote }}
{{- range .Values.fixPDBs }}
- {{ print "--fix-pdb=" . | quote }}
{{- end }}
{{- range .Values.generatedBy }}
- {{ print "--generated-by=" . | quote }}
{{- end }}
{{- if .Values.surge }}
- --surge
{{- end }}
{{- end }}

{{- define "drainguard.pod" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
# A Service named drainguard would otherwise set DRAINGUARD_* variables.
enableServiceLinks: false
priorityClassName: {{ .Values.priorityClassName | quote }}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
nodeSelector: {{ merge (dict) .Values.nodeSelector (dict "kubernetes.io/os" "linux") | toJson }}
tolerations: {{ toJson .Values.tolerations }}
{{- end }}

{{- define "drainguard.container" -}}
name: drainguard
image: {{ print .Values.image.repository ":" (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
terminationMessagePolicy: FallbackToLogsOnError
resources: {{ toJson .Values.resources }}
env:
  - name: POD_NAME
    valueFrom: {fieldRef: {fieldPath: metadata.name}}
  - name: GOMEMLIMIT
    valueFrom: {resourceFieldRef: {resource: limits.memory}}
  {{- with .Values.notifySecret.name }}
  - name: DRAINGUARD_NOTIFY_URL
    valueFrom: {secretKeyRef: {name: {{ quote . }}, key: {{ quote $.Values.notifySecret.key }}}}
  {{- end }}
{{- end }}
