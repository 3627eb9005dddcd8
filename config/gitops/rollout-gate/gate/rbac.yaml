apiVersion: v1
kind: ServiceAccount
metadata:
  name: checkout-gate
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: checkout-gate
rules:
  - {apiGroups: [podprof.dev], resources: [profilesessions], verbs: [get]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: checkout-gate
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: checkout-gate}
subjects:
  - {kind: ServiceAccount, name: checkout-gate}
