# One minute of CPU time in a Deployment's pods.
apiVersion: podprof.dev/v1alpha1
kind: ProfileSession
metadata:
  name: checkout
spec:
  target:
    workload: {kind: Deployment, name: checkout}
