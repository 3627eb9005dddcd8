# Everything on one node, to find a noisy neighbour. Only in podprof's own namespace.
apiVersion: podprof.dev/v1alpha1
kind: ProfileSession
metadata:
  name: noisy-node
  namespace: podprof-system
spec:
  duration: 30s
  target:
    wholeNode: true
    nodeSelector:
      matchLabels: {kubernetes.io/hostname: worker-7}
