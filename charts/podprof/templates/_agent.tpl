{{/* The agent's pod template, the same whether the operator or a DaemonSet makes the pods. */}}
{{- define "podprof.agentPod" -}}
{{- $agent := .Values.agent -}}
{{- $optional := list (ternary "SYS_ADMIN" "" $agent.sysAdmin) (ternary "SYS_RESOURCE" "" $agent.sysResource) -}}
{{- $capabilities := concat $agent.capabilities $optional | compact | uniq -}}
metadata:
  labels:
    {{- merge (include "podprof.selector" "agent" | fromYaml) (include "podprof.labels" . | fromYaml) $agent.podLabels | toYaml | nindent 4 }}
  annotations:
    {{- merge (dict) $agent.podAnnotations (dict "cluster-autoscaler.kubernetes.io/safe-to-evict" "true") | toYaml | nindent 4 }}
spec:
  serviceAccountName: podprof-agent
  priorityClassName: {{ $agent.priorityClassName | default "podprof-agent" | quote }}
  hostPID: true
  enableServiceLinks: false
  {{- include "podprof.placement" (list . $agent) | nindent 2 }}
  containers:
    - name: agent
      {{- include "podprof.image" (merge (dict) $agent.image .Values.image) | nindent 6 }}
      command: [/usr/bin/podprof-agent, serve]
      args:
        - --node=$(NODE_NAME)
        - --namespace={{ .Release.Namespace }}
        - --cgroup-root=/host/sys/fs/cgroup
        - --spool-size={{ $agent.spoolSize }}
        - --alloc-budget={{ $agent.allocBudget }}
        {{- if $agent.allowUnsafeKernel }}
        - --allow-unsafe-kernel
        {{- end }}
        {{- if .Values.debuginfod.urls }}
        {{- range .Values.debuginfod.namespaces }}
        - {{ printf "--debuginfod-namespace=%s" . | quote }}
        {{- end }}
        {{- end }}
        {{- include "podprof.serviceArguments" . | nindent 8 }}
      env:
        - name: NODE_NAME
          valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
        {{- with .Values.debuginfod.urls }}
        - {name: DEBUGINFOD_URLS, value: {{ join " " . | quote }}}
        - {name: DEBUGINFOD_CACHE_PATH, value: /var/cache/debuginfod}
        {{- end }}
        {{- with $agent.env }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- include "podprof.probes" . | nindent 6 }}
      resources: {{ toJson $agent.resources }}
      terminationMessagePolicy: FallbackToLogsOnError
      securityContext:
        # Runtimes give added capabilities to root only.
        runAsUser: 0
        allowPrivilegeEscalation: {{ has "SYS_ADMIN" $capabilities }}
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
          add: {{ toJson $capabilities }}
        {{- range $name := list "seccompProfile" "appArmorProfile" "seLinuxOptions" }}
        {{- with get $agent $name }}
        {{ $name }}: {{ toJson . }}
        {{- end }}
        {{- end }}
      volumeMounts:
        - {name: cgroup, mountPath: /host/sys/fs/cgroup, readOnly: true, recursiveReadOnly: IfPossible}
        - {name: spool, mountPath: /var/spool/podprof}
        {{- if .Values.debuginfod.urls }}
        - {name: debuginfod, mountPath: /var/cache/debuginfod}
        {{- end }}
        {{- with $agent.volumeMounts }}{{ toYaml . | nindent 8 }}{{ end }}
  volumes:
    - name: cgroup
      hostPath: {path: /sys/fs/cgroup, type: Directory}
    # The agent keeps it within --spool-size. A sizeLimit would evict the pod, and the spool with it.
    - name: spool
      emptyDir: {}
    {{- if .Values.debuginfod.urls }}
    - name: debuginfod
      emptyDir: {sizeLimit: {{ .Values.debuginfod.cacheSize }}}
    {{- end }}
    {{- with $agent.volumes }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end }}
