# Always on. The store is one of the chart's `stores`.
apiVersion: podprof.dev/v1alpha1
kind: ProfileSession
metadata:
  name: always
spec:
  duration: continuous
  frequency: 19
  readiness: Accepted
  target:
    selector:
      matchLabels: {app: checkout}
  output: {store: profiles, retention: 336h, deletionPolicy: Retain}
