apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [profilesessions.yaml, profileschedules.yaml, nodecaptures.yaml, runrecords.yaml]
