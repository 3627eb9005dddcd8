{{- if eq .Values.agent.mode "daemonSet" }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: podprof-agent
  namespace: {{ .Release.Namespace }}
  labels: {{- include "podprof.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "podprof.selector" "agent" | nindent 6 }}
  updateStrategy:
    # The new agent starts beside the old one, and is ready once it can take its captures over.
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}
  template: {{- include "podprof.agentPod" . | nindent 4 }}
{{- else }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: podprof-agent-pods
  namespace: {{ .Release.Namespace }}
  labels: {{- include "podprof.labels" . | nindent 4 }}
data:
  purpose: Owns the agent pods that the operator starts, so that they go when it does.
{{- end }}
{{- if not .Values.agent.priorityClassName }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: podprof-agent
  labels: {{- include "podprof.labels" . | nindent 4 }}
description: podprof's agents are evicted late, and preempt nobody.
value: 1000000
preemptionPolicy: Never
{{- end }}
