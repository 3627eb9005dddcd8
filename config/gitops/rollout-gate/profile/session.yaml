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
  output:
    # Argo CD runs the gate at every sync, so the results must last until the next release.
    retention: 8760h
  target:
    selector:
      matchLabels: {app: checkout}
