# Where a few pods' servers run, wait and allocate.
apiVersion: podprof.dev/v1alpha1
kind: ProfileSession
metadata:
  name: slow-requests
spec:
  types: [cpu, off-cpu, alloc]
  frequency: 99
  duration: 30s
  target:
    selector:
      matchLabels: {app: checkout}
    containers: [server]
    maxPods: 3
