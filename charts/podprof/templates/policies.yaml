{{- $home := .Release.Namespace -}}
{{- $node := "request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: podprof-tenancy
  labels: {{- include "podprof.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [podprof.dev]
        apiVersions: ["*"]
        resources: [profilesessions, profileschedules]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: elsewhere
      expression: request.namespace != '{{ $home }}' && !has(object.metadata.deletionTimestamp)
  variables:
    - name: target
      expression: >-
        request.resource.resource == 'profileschedules' ? dyn(object.spec).template.spec.target : dyn(object.spec).target
  validations:
    - expression: "!(has(variables.target.wholeNode) && variables.target.wholeNode)"
      message: "target.wholeNode works only in the {{ $home }} namespace: create the session there, or select pods"
    - expression: >-
        !has(variables.target.namespaceSelector) && !(has(variables.target.allNamespaces) && variables.target.allNamespaces)
      message: >-
        target.namespaceSelector and target.allNamespaces work only in the {{ $home }} namespace:
        create the session there, or leave them out to profile this namespace
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: podprof-agent-captures
  labels: {{- include "podprof.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [podprof.dev]
        apiVersions: ["*"]
        resources: [nodecaptures, nodecaptures/status]
        operations: [UPDATE]
  matchConditions:
    - name: agent
      expression: request.userInfo.username == 'system:serviceaccount:{{ $home }}:podprof-agent'
  variables:
    - name: node
      expression: {{ quote $node }}
  validations:
    - expression: variables.node != '' && oldObject.spec.nodeName == variables.node
      message: an agent may report only on its own node's NodeCaptures
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: podprof-agent-results
  labels: {{- include "podprof.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}
  matchConditions:
    - name: agent
      expression: request.userInfo.username == 'system:serviceaccount:{{ $home }}:podprof-agent'
  variables:
    - name: node
      expression: {{ quote $node }}
  validations:
    - expression: >-
        object.metadata.name.matches('^podprof-.+-[0-9a-f]{12}-[0-9]+-[0-9]+$') &&
        object.?immutable.orValue(false) && !has(object.data) && !has(object.metadata.finalizers) &&
        has(object.binaryData) && object.binaryData.all(key, key == 'profile.pb.gz') &&
        has(object.metadata.labels) && 'podprof.dev/session-uid' in object.metadata.labels &&
        object.metadata.labels.all(key, key.startsWith('podprof.dev/')) &&
        has(object.metadata.annotations) && object.metadata.annotations.all(key, key.startsWith('podprof.dev/'))
      message: an agent may create only result ConfigMaps
      reason: Forbidden
    - expression: >-
        variables.node != '' && object.metadata.?annotations[?'podprof.dev/node'].orValue('') == variables.node
      message: an agent may store only its own node's results
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: podprof-operator-results
  labels: {{- include "podprof.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [DELETE]}
  matchConditions:
    - name: operator
      expression: request.userInfo.username == 'system:serviceaccount:{{ $home }}:podprof-operator'
  validations:
    - expression: has(oldObject.metadata.labels) && 'podprof.dev/session-uid' in oldObject.metadata.labels
      message: the operator may delete only result ConfigMaps
      reason: Forbidden
{{- range list "tenancy" "agent-captures" "agent-results" "operator-results" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: podprof-{{ . }}
  labels: {{- include "podprof.labels" $ | nindent 4 }}
spec:
  policyName: podprof-{{ . }}
  validationActions: [Deny]
{{- end }}
