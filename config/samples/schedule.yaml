# Five minutes at every weekday's peak.
apiVersion: podprof.dev/v1alpha1
kind: ProfileSchedule
metadata:
  name: lunch-rush
spec:
  schedule: 0 12 * * mon-fri
  timeZone: Europe/Oslo
  concurrencyPolicy: Forbid
  template:
    spec:
      duration: 5m
      target:
        workload: {kind: Deployment, name: checkout}
