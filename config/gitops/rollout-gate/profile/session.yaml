apiVersion: podprof.dev/v1alpha1
kind: ProfileSession
metadata:
  name: checkout
  annotations:
    argocd.argoproj.io/sync-wave: "1"
spec:
  runKey: 1.4.2
  duration: 2m
  frequency: 99
  target:
    selector:
      matchLabels: {app: checkout}
