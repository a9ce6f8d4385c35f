{{- define "mocnn.operatorRules" -}}
- {apiGroups: [mocnn.io], resources: [architecturesearches, federatedtrainings], verbs: [get, list, watch]}
- {apiGroups: [mocnn.io], resources: [architecturesearches/status, federatedtrainings/status], verbs: [patch]}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch, create, delete]}
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
- {apiGroups: [""], resources: [events], verbs: [list, watch, create]}
{{ include "mocnn.storageRules" . }}
{{- end }}

{{- define "mocnn.storageRules" -}}
- {apiGroups: [""], resources: [secrets], resourceNames: [mocnn-storage], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [serviceaccounts/token], resourceNames: [mocnn-storage], verbs: [create]}
{{- end }}

{{- define "mocnn.leaseRules" -}}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [mocnn-operator], verbs: [get, update, delete]}
{{- end }}

{{- $name := include "mocnn.name" . }}
{{- $account := printf "%s-operator" $name }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $account }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "mocnn.labels" . | nindent 4 }}
{{- include "mocnn.grant" (dict "root" . "account" $account "namespaces" .Values.watchNamespaces "rules" (include "mocnn.operatorRules" .)) }}
{{- include "mocnn.grant" (dict "root" . "account" $account "name" (printf "%s-lease" $name) "namespaces" (list .Release.Namespace) "rules" (include "mocnn.leaseRules" .)) }}
{{- if .Values.installCRDs }}
{{- range $role, $verbs := dict "view" "get, list, watch" "edit" "create, update, patch, delete, deletecollection" }}
---
# Kubernetes folds view into edit, and edit into admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-{{ $role }}
  labels:
    {{- include "mocnn.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - {apiGroups: [mocnn.io], resources: [architecturesearches, federatedtrainings], verbs: [{{ $verbs }}]}
{{- end }}
{{- end }}
