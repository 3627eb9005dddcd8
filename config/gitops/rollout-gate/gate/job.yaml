apiVersion: batch/v1
kind: Job
metadata:
  name: checkout-gate
  annotations:
    argocd.argoproj.io/sync-wave: "2"
    argocd.argoproj.io/hook: Sync
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: {app.kubernetes.io/version: 1.4.2}
    spec:
      serviceAccountName: checkout-gate
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: diff
          image: localhost/podprof:dev
          command:
            - /usr/bin/podprof
            - diff
            - session/checkout
            - --base-where=k8s.deployment.name=checkout-stable
            - --where=k8s.deployment.name=checkout-canary
            - --fail-on-increase=10
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
