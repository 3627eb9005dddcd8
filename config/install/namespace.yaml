apiVersion: v1
kind: Namespace
metadata:
  name: podprof-system
  labels:
    pod-security.kubernetes.io/enforce: privileged
