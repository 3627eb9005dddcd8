# The steps of ../rollout-gate in Flux: each waits until the one before it is healthy.
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: checkout-app, namespace: flux-system}
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./rollout-gate/app
  targetNamespace: shop
  interval: 10m
  timeout: 10m
  prune: true
  wait: true
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: checkout-profile, namespace: flux-system}
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./rollout-gate/profile
  targetNamespace: shop
  interval: 10m
  timeout: 10m
  prune: true
  wait: true
  dependsOn: [{name: checkout-app}]
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: checkout-gate, namespace: flux-system}
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./rollout-gate/gate
  targetNamespace: shop
  interval: 10m
  timeout: 10m
  prune: true
  wait: true
  dependsOn: [{name: checkout-profile}]
  force: true # a Job cannot be edited, only replaced
