# What scripts/demo profiles: Debian's stripped redis-server, and a client that keeps it busy.
apiVersion: v1
kind: Service
metadata: {name: redis}
spec:
  selector: {app: redis}
  ports: [{port: 6379}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: redis}
spec:
  selector:
    matchLabels: {app: redis}
  template:
    metadata:
      labels: {app: redis}
    spec:
      containers:
        - name: server
          image: localhost/podprof-workloads:dev
          command: [redis-server, --protected-mode, "no", --save, ""]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: load}
spec:
  selector:
    matchLabels: {app: load}
  template:
    metadata:
      labels: {app: load}
    spec:
      containers:
        - name: client
          image: localhost/podprof-workloads:dev
          command: [sh, -c]
          args:
            - |
              until timeout 2 redis-cli -h "$REDIS_SERVICE_HOST" ping; do sleep 0.2; done
              touch /tmp/connected
              exec redis-benchmark -h "$REDIS_SERVICE_HOST" -l -P 32 -r 100000 -t set,get,hset,zadd >/dev/null
          startupProbe:
            exec:
              command: [test, -e, /tmp/connected]
            periodSeconds: 1
            failureThreshold: 120
