{{- define "tributary.operatorRules" -}}
- apiGroups: [tributary.dev]
  resources: [connections, esindices, hdfstoessyncs, estohdfssyncs, jdbcsyncs, streamingests]
  verbs: [list, watch]
- apiGroups: [tributary.dev]
  resources: [connections/status, esindices/status, hdfstoessyncs/status, estohdfssyncs/status, jdbcsyncs/status, streamingests/status]
  verbs: [patch]
# For the finalizers of deletionPolicy: Delete, of a migration, and of a replication slot.
- apiGroups: [tributary.dev]
  resources: [esindices, jdbcsyncs]
  verbs: [patch]
# For owner references that block their owner's deletion.
- apiGroups: [tributary.dev]
  resources:
    [esindices/finalizers, hdfstoessyncs/finalizers, estohdfssyncs/finalizers, jdbcsyncs/finalizers, streamingests/finalizers]
  verbs: [update]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [list, watch, create, patch, delete]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [services]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [secrets]
  verbs: [get]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
{{- end }}

{{- define "tributary.leaseRules" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
{{- end }}

{{- /* A role and its binding to the operator: in one namespace, or with none in the whole cluster. */}}
{{- define "tributary.grant" }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- range $object := list $kind (print $kind "Binding") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $object }}
metadata:
  name: {{ $.name }}
  {{- with $.namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "tributary.labels" $.chart | nindent 4 }}
{{- if eq $object $kind }}
rules:
  {{- include $.rules $.chart | nindent 2 }}
{{- else }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $.name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "tributary.name" $.chart }}
    namespace: {{ $.chart.Release.Namespace | quote }}
{{- end }}
{{- end }}
{{- end }}

{{- $name := include "tributary.name" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tributary.metadata" . | nindent 2 }}
{{- include "tributary.grant" (dict "chart" . "name" $name "namespace" .Release.Namespace "rules" "tributary.leaseRules") }}
{{- range .Values.watchNamespaces }}
{{- include "tributary.grant" (dict "chart" $ "name" (print $name "-operator") "namespace" . "rules" "tributary.operatorRules") }}
{{- else }}
{{- include "tributary.grant" (dict "chart" . "name" $name "rules" "tributary.operatorRules") }}
{{- end }}
