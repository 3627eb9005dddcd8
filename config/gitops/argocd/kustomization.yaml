# Add this folder to the `components` of the kustomization that installs Argo CD.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: argocd-cm
    behavior: merge
    files:
      - resource.customizations.health.podprof.dev_ProfileSession=health.lua
      - resource.customizations.health.podprof.dev_ProfileSchedule=health.lua
