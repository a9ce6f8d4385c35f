{{- /* The brackets allow for `helm upgrade --reuse-values` from a release that had no such value. */}}
{{- if (.Values.podMonitor).enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "mocnn.name" . }}-operator
  namespace: {{ quote .Release.Namespace }}
  labels: {{- merge (include "mocnn.labels" . | fromYaml) (.Values.podMonitor.labels | default dict) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "mocnn.selector" . | nindent 6 }}
      app.kubernetes.io/component: operator
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.podMonitor.interval | default "30s" }}
      # A metric's `namespace` is its search's, and not the operator's.
      honorLabels: true
{{- end }}
