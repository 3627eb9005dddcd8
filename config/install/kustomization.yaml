# podprof for clusters without Helm: the chart's defaults, but with resident agents, whose image and settings an
# overlay can reach. The namespace must stay podprof-system, as the admission policies name it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../crds, namespace.yaml, podprof.yaml]
