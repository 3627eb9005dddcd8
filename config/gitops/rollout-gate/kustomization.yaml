# Runs a canary beside the stable release, profiles both under the same traffic, and fails if a function's
# share of CPU time grew. A release sets its version in all three folders.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [app, profile, gate]
