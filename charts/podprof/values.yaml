# One image holds the operator, the agent and the explorer. `scripts/image` builds this one; push it where your nodes can pull.
image:
  repository: localhost/podprof
  tag: dev
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Stops all capture. Timed runs end and keep what they have; continuous ones go on when this is false again.
paused: false

# Object stores that sessions may name in output.store. See docs/stores.md.
stores: {}
#  profiles:
#    namespaces: [shop]                # who may use it; unset for all
#    s3:
#      bucket: profiles
#      region: eu-north-1
#      endpoint: https://minio.example # unset for AWS
#      prefix: production
#      addressing: path                # or virtualHost; unset to choose
#      caBundle: ""                    # PEM, for a private authority
#      credentialsSecret: s3-keys      # unset for web identity or EKS Pod Identity
#      agentCredentialsSecret: s3-put  # optional put-only keys for the agents
#  configmap:
#    namespaces: [shop]
defaultStore: configmap

# Profile databases that sessions may name in output.push. See docs/backends.md.
backends: {}
#  pyroscope:
#    namespaces: [shop]                # who may use it; unset for all
#    pyroscope:                        # or otlp
#      endpoint: http://pyroscope.monitoring:4040
#      headersSecret: pyroscope-login  # each of its entries is a header
#      caBundle: ""                    # PEM, for a private authority
#      maxBytes: 1Mi                   # requests are split to keep within these
#      maxSamples: 16000
#      keepLabels: [thread.name]       # left out otherwise, as each value makes a series

limits:
  maxFrequency: 1000
  # A duration such as 1h refuses longer sessions, and continuous ones.
  maxDuration: continuous
  # For each session. Past it a stable choice is profiled, and the status says so.
  maxPods: 1000
  # Further sessions wait for their turn.
  maxConcurrentSessions: 100
  # What results may take of etcd.
  configMapBytesPerSession: 32Mi
  configMapBytesTotal: 256Mi

# A webhook by which Alertmanager fires flight recorders. See docs/flight-recorder.md.
alerts:
  enabled: false

# Servers to ask for the names of stripped programs. They learn those programs' build IDs.
debuginfod:
  urls: []
  # The namespaces whose sessions use them; "*" for all.
  namespaces: []
  cacheSize: 1Gi

crds:
  install: true
  # Deleting a CRD deletes every session and its results, so an uninstall leaves them.
  keep: true

# Whether `helm uninstall` first runs a Job that ends every run and stores its last window.
# auto: when Helm itself installs the chart, and not in the output of `helm template`.
uninstallHook: auto

# auto: if the cluster serves OpenShift's APIs, which `helm template` cannot know.
openShift: auto

log:
  format: json
  level: info

operator:
  # One leads and the others stand by.
  replicas: 1
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 1Gi}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  podLabels: {}
  podAnnotations: {}
  serviceAccountAnnotations: {}
  env: []
  volumes: []
  volumeMounts: []

agent:
  # onDemand: the operator starts an agent on a node while it has work.
  # daemonSet: agents stay resident, and the operator has no right to create pods.
  mode: onDemand
  # How long an onDemand agent waits for more work before it is removed.
  idleTimeout: 30s
  # Overrides parts of `image` for the agent.
  image: {}

  capabilities: [BPF, PERFMON, SYS_PTRACE, SYSLOG, DAC_READ_SEARCH, CHECKPOINT_RESTORE]
  # For these two, auto lets the operator add the right to an onDemand agent whose node has refused it.
  # true gives it to every agent, and false to none.
  # SYS_ADMIN, which Debian and Ubuntu demand for perf events, and kernels before 6.6 for `alloc` and native `heap`.
  sysAdmin: auto
  # SYS_RESOURCE, which Linux 5.10 demands for BPF memory. Nodes that are containers may be unable to grant it.
  sysResource: auto
  # bpf, or perf, which needs no BPF and gives `cpu` only. auto is perf on the nodes where BPF cannot be used.
  sampler: auto
  # Runs on kernel versions that a profiler can lock up. Only for kernels that are known to carry the fix.
  allowUnsafeKernel: false
  # Labels samples with the title that a process has written over its command line, as PostgreSQL and nginx do.
  processTitles: true
  # The share of the CPU time that a container uses which `alloc` may take from it.
  allocBudget: 0.05
  # Room on the node's disk for windows that wait while a store is down.
  spoolSize: 256Mi
  # Where onDemand agents keep those. "" gives an emptyDir, for which a drain needs --delete-emptydir-data.
  spoolHostPath: /var/lib/podprof

  # The node in trouble is often full or tainted, so an agent requests nothing and tolerates everything.
  resources:
    requests: {cpu: "0", memory: "0"}
    limits: {memory: 1Gi}
  tolerations:
    - operator: Exists
  nodeSelector: {}
  # Unset, the chart's own class: a high priority that preempts nobody.
  priorityClassName: ""

  seccompProfile: {type: RuntimeDefault}
  # Whether an onDemand agent runs Unconfined on a node where that profile has denied it, as CRI-O's does.
  # auto: only in place of RuntimeDefault.
  seccompFallback: auto
  # The runtimes' default AppArmor profile and SELinux type forbid reading other containers' processes.
  appArmorProfile: {type: Unconfined}
  seLinuxOptions: {type: spc_t}

  podLabels: {}
  podAnnotations: {}
  serviceAccountAnnotations: {}
  env: []
  volumes: []
  volumeMounts: []

# One address for a team's profiles. See docs/shared-explorer.md.
explorer:
  # auto: on when there is an object store, an Ingress or the aggregated API.
  enabled: auto
  replicas: 2
  # Lets the CLI find the explorer with any kubeconfig. While no replica answers, no namespace in the cluster can finish deleting.
  aggregatedAPI: false
  # Where the control plane reaches the pods. A private GKE cluster lets it through to 10250.
  aggregatedPort: 8443
  # Of the aggregated API's certificates, which are renewed after a third of it.
  certificateLifetime: 24h
  # For listings and summed results, in each replica. Give it four times as much memory.
  cacheSize: 256Mi
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 1Gi}
  ingress:
    enabled: false
    host: ""
    className: ""
    # Requests carry tokens, so leave this out only if something in front ends TLS.
    tlsSecret: ""
    annotations: {}
  networkPolicy:
    enabled: true
    # The peers that may reach the page and its API, such as the ingress controller; empty for all.
    from: []
    # Rules for the way out, which must allow DNS, the API server and the stores; empty for no limit.
    egress: []
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  podLabels: {}
  podAnnotations: {}
  # For a store with no credentialsSecret, give it an identity that may list and get objects, and put and delete
  # those in */sums/*.
  serviceAccountAnnotations: {}
  env: []
  volumes: []
  volumeMounts: []
