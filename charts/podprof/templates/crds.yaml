{{/* Templates, as Helm never upgrades what is in a chart's crds/ folder. scripts/generate fills files/. */}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "files/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata "labels" (include "podprof.labels" $ | fromYaml) }}
{{- if $.Values.crds.keep }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false") }}
{{- end }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
