---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout-stable
spec:
  selector:
    matchLabels: {app: checkout, track: stable}
  template:
    metadata:
      labels: {app: checkout, track: stable, app.kubernetes.io/version: 1.4.1}
    spec:
      containers:
        - {name: server, image: "checkout:1.4.1"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout-canary
spec:
  selector:
    matchLabels: {app: checkout, track: canary}
  template:
    metadata:
      labels: {app: checkout, track: canary, app.kubernetes.io/version: 1.4.2}
    spec:
      containers:
        - {name: server, image: "checkout:1.4.2"}
