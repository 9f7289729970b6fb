# drainguard fills these in. They are made here so that the role can name them, which a right to create cannot.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: drainguard-watch
  namespace: {{ quote .Values.stateNamespace }}
  labels: {{- include "drainguard.labels" . | nindent 4 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: drainguard-watch
  namespace: {{ quote .Values.stateNamespace }}
  labels: {{- include "drainguard.labels" . | nindent 4 }}
