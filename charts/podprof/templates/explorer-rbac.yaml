{{- if include "podprof.hasExplorer" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: podprof-explorer
  namespace: {{ .Release.Namespace }}
  labels: {{- include "podprof.explorerLabels" . | nindent 4 }}
  {{- with .Values.explorer.serviceAccountAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: podprof-explorer
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace }}
  {{- end }}
  labels: {{- include "podprof.explorerLabels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: podprof-explorer}
subjects:
  - {kind: ServiceAccount, name: podprof-explorer, namespace: {{ $.Release.Namespace }}}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podprof-explorer
  labels: {{- include "podprof.explorerLabels" . | nindent 4 }}
rules:
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  # A caller is shown what these give, or has them used, only after a review of their own rights.
  - {apiGroups: [podprof.dev], resources: [profilesessions], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [namespaces, configmaps], verbs: [get, list]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [podprof-views], verbs: [create, patch]}
  {{- if .Values.explorer.aggregatedAPI }}
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1alpha1.explorer.podprof.dev]
    verbs: [get, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: podprof-explorer
  namespace: {{ .Release.Namespace }}
  labels: {{- include "podprof.explorerLabels" . | nindent 4 }}
rules:
  - {apiGroups: [podprof.dev], resources: [runrecords], verbs: [list]}
  {{- include "podprof.secretRule" (list . "explorer") | nindent 2 }}
{{- if .Values.explorer.aggregatedAPI }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podprof-explorer-query
  labels:
    {{- include "podprof.explorerLabels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  # A query only reads, and only what its caller may.
  - {apiGroups: [explorer.podprof.dev], resources: [queries], verbs: [create]}
{{- end }}
{{- end }}
