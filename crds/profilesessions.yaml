apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: profilesessions.podprof.dev
spec:
  group: podprof.dev
  scope: Namespaced
  names:
    kind: ProfileSession
    listKind: ProfileSessionList
    plural: profilesessions
    singular: profilesession
    shortNames: [prof]
    categories: [podprof]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Types, type: string, jsonPath: .status.types}
        - {name: Pods, type: integer, jsonPath: .status.pods}
        - {name: Samples, type: integer, jsonPath: .status.samples}
        - {name: Hottest, type: string, jsonPath: '.status.topFunctions[0].name'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Finished")].reason'}
        - {name: Run, type: integer, jsonPath: .status.run, priority: 1}
        - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Finished")].message', priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Profiles running pods, unmodified, and stores the results as pprof files.
          type: object
          x-kubernetes-validations:
            - rule: has(self.spec)
              message: 'say what to profile, as in spec: {target: {selector: {matchLabels: {app: checkout}}}}'
              fieldPath: .spec
              reason: FieldValueRequired
          properties:
            apiVersion: {description: podprof.dev/v1alpha1, type: string}
            kind: {description: ProfileSession, type: string}
            metadata: {type: object}
            spec:
              description: >-
                What to profile, how, and where the results go. Changing types, frequency, duration, target or runKey starts
                a new run.
              type: object
              x-kubernetes-validations:
                - rule: has(self.target)
                  message: 'say what to profile, as in target: {selector: {matchLabels: {app: checkout}}}'
                  fieldPath: .target
                  reason: FieldValueRequired
                - rule: "!has(self.trigger) || type(self.duration) == string && self.duration == 'continuous'"
                  message: 'a flight recorder has no end: set duration: continuous'
                  fieldPath: .trigger
              properties:
                types:
                  description: >-
                    Any of cpu (time running), off-cpu (time waiting), alloc (memory allocated), heap (memory in use),
                    goroutines, growth (memory taken from the kernel), task-waits (parked goroutines, virtual threads and asyncio tasks), and wakers (who ended a wait).
                  type: array
                  default: [cpu]
                  maxItems: 8
                  x-kubernetes-validations:
                    - rule: "size(self) > 0 && self.all(t, t in ['cpu', 'off-cpu', 'alloc', 'heap', 'goroutines', 'growth', 'task-waits', 'wakers'])"
                      message: must list one or more of cpu, off-cpu, alloc, heap, goroutines, growth, task-waits and wakers
                  items: {type: string, maxLength: 32}
                frequency:
                  description: Samples a second on each CPU, 1 to 1000.
                  type: integer
                  format: int64
                  default: 50
                  x-kubernetes-validations:
                    - rule: self >= 1 && self <= 1000
                      message: must be from 1 to 1000 samples a second; leave it out for 50
                duration:
                  description: How long to capture, 1s to 24h, or "continuous".
                  x-kubernetes-int-or-string: true
                  maxLength: 32
                  default: 1m
                  x-kubernetes-validations:
                    - rule: >-
                        type(self) == string && (self == 'continuous' || self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h)){1,3}$')
                        && duration(self) >= duration('1s') && duration(self) <= duration('24h'))
                      message: must be a number with a unit (s, m or h) from 1s to 24h, such as 30s, or "continuous"
                window:
                  description: How often results are uploaded, 1s to 1h. An edit applies from the next window.
                  x-kubernetes-int-or-string: true
                  maxLength: 32
                  default: 1m
                  x-kubernetes-validations:
                    - rule: >-
                        type(self) == string && (self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h)){1,3}$') && duration(self)
                        >= duration('1s') && duration(self) <= duration('1h'))
                      message: must be a number with a unit (s, m or h) from 1s to 1h, such as 1m
                startDeadline:
                  description: >-
                    How long to wait for a first target, and for each node's agent, 1s to 24h. A continuous session waits
                    for ever.
                  x-kubernetes-int-or-string: true
                  maxLength: 32
                  default: 5m
                  x-kubernetes-validations:
                    - rule: >-
                        type(self) == string && (self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h)){1,3}$') && duration(self)
                        >= duration('1s') && duration(self) <= duration('24h'))
                      message: must be a number with a unit (s, m or h) from 1s to 24h, such as 5m
                stop:
                  description: True ends the run now and keeps its results. False again restarts nothing.
                  type: boolean
                  default: false
                runKey:
                  description: Any text. Changing it starts a new run.
                  type: string
                  maxLength: 253
                readiness:
                  description: >-
                    When Ready becomes true. Finished: once a timed run has its results, or while a continuous one captures.
                    Accepted: at once, so that profiling never holds up or fails a rollout.
                  type: string
                  maxLength: 32
                  default: Finished
                  x-kubernetes-validations:
                    - rule: "self in ['Finished', 'Accepted']"
                      message: must be Finished or Accepted
                ttlAfterFinished:
                  description: >-
                    Deletes this object so long after it finishes. Leave it unset under GitOps, which would create the session
                    again.
                  x-kubernetes-int-or-string: true
                  maxLength: 32
                  x-kubernetes-validations:
                    - rule: >-
                        type(self) == string && (self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h)){1,3}$') && duration(self)
                        >= duration('0s') && duration(self) <= duration('8760h'))
                      message: must be a number with a unit (s, m or h) from 0s to 8760h, such as 24h
                target:
                  description: >-
                    What to profile. Set one of selector, workload, pods and wholeNode; the other fields narrow it. Targets
                    are followed as pods and containers come and go.
                  type: object
                  x-kubernetes-validations:
                    - rule: >-
                        [has(self.selector), has(self.workload), has(self.pods), has(self.wholeNode) && self.wholeNode].exists_one(set,
                        set)
                      message: set exactly one of selector, workload, pods and wholeNode
                    - rule: >-
                        !(has(self.wholeNode) && self.wholeNode) || has(self.nodeSelector) || (has(self.allNodes) && self.allNodes)
                      message: 'wholeNode needs a nodeSelector, or allNodes: true'
                    - rule: >-
                        !(has(self.allNodes) && self.allNodes) || (has(self.wholeNode) && self.wholeNode) && !has(self.nodeSelector)
                      message: allNodes goes with wholeNode, in place of a nodeSelector
                    - rule: '!(has(self.allNamespaces) && self.allNamespaces) || !has(self.namespaceSelector)'
                      message: set namespaceSelector or allNamespaces, not both
                    - rule: >-
                        !(has(self.wholeNode) && self.wholeNode) || !(has(self.containers) || has(self.maxPods) || has(self.namespaceSelector)
                        || (has(self.allNamespaces) && self.allNamespaces))
                      message: >-
                        wholeNode takes every pod on a node: remove containers, maxPods, namespaceSelector and allNamespaces,
                        or select pods instead
                  properties:
                    selector:
                      description: Pods by label.
                      type: object
                      x-kubernetes-validations:
                        - rule: >-
                            has(self.matchLabels) && size(self.matchLabels) > 0 || has(self.matchExpressions) && size(self.matchExpressions)
                            > 0
                          message: >-
                            is empty and would match everything: give matchLabels or matchExpressions, as in {matchLabels:
                            {app: checkout}}
                      properties:
                        matchLabels:
                          description: Labels that must all be present with these values.
                          type: object
                          maxProperties: 32
                          additionalProperties: {type: string, maxLength: 63}
                        matchExpressions:
                          description: Requirements that must all hold.
                          type: array
                          maxItems: 32
                          items:
                            type: object
                            required: [key, operator]
                            x-kubernetes-validations:
                              - rule: "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)"
                                message: In and NotIn need values; Exists and DoesNotExist take none
                            properties:
                              key:
                                description: The label's name.
                                type: string
                                minLength: 1
                                maxLength: 317
                              operator:
                                description: How the label is tested.
                                type: string
                                enum: [In, NotIn, Exists, DoesNotExist]
                              values:
                                description: The values for In and NotIn.
                                type: array
                                maxItems: 64
                                items: {type: string, maxLength: 63}
                    workload:
                      description: The pods of a workload, through its rollouts.
                      type: object
                      required: [kind, name]
                      properties:
                        kind:
                          description: Deployment, StatefulSet, DaemonSet, ReplicaSet, Job or CronJob.
                          type: string
                          maxLength: 32
                          x-kubernetes-validations:
                            - rule: "self in ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'Job', 'CronJob']"
                              message: must be Deployment, StatefulSet, DaemonSet, ReplicaSet, Job or CronJob
                        name:
                          description: The workload's name.
                          type: string
                          minLength: 1
                          maxLength: 253
                    pods:
                      description: Pods by name.
                      type: array
                      minItems: 1
                      maxItems: 500
                      items: {type: string, minLength: 1, maxLength: 253}
                    wholeNode:
                      description: >-
                        Every process on the nodes of nodeSelector or allNodes, in a pod or not. Only in podprof's own namespace.
                      type: boolean
                    namespaceSelector:
                      description: >-
                        Looks for pods in the namespaces with these labels, not in the session's own. Only in podprof's
                        own namespace.
                      type: object
                      x-kubernetes-validations:
                        - rule: >-
                            has(self.matchLabels) && size(self.matchLabels) > 0 || has(self.matchExpressions) && size(self.matchExpressions)
                            > 0
                          message: >-
                            is empty and would match everything: give matchLabels or matchExpressions, as in {matchLabels:
                            {team: a}}, or set allNamespaces: true
                      properties:
                        matchLabels:
                          description: Labels that must all be present with these values.
                          type: object
                          maxProperties: 32
                          additionalProperties: {type: string, maxLength: 63}
                        matchExpressions:
                          description: Requirements that must all hold.
                          type: array
                          maxItems: 32
                          items:
                            type: object
                            required: [key, operator]
                            x-kubernetes-validations:
                              - rule: "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)"
                                message: In and NotIn need values; Exists and DoesNotExist take none
                            properties:
                              key:
                                description: The label's name.
                                type: string
                                minLength: 1
                                maxLength: 317
                              operator:
                                description: How the label is tested.
                                type: string
                                enum: [In, NotIn, Exists, DoesNotExist]
                              values:
                                description: The values for In and NotIn.
                                type: array
                                maxItems: 64
                                items: {type: string, maxLength: 63}
                    allNamespaces:
                      description: Looks for pods in every namespace. Only in podprof's own namespace.
                      type: boolean
                    nodeSelector:
                      description: Only the nodes with these labels.
                      type: object
                      x-kubernetes-validations:
                        - rule: >-
                            has(self.matchLabels) && size(self.matchLabels) > 0 || has(self.matchExpressions) && size(self.matchExpressions)
                            > 0
                          message: >-
                            is empty and would match everything: give matchLabels or matchExpressions, as in {matchLabels:
                            {pool: batch}}
                      properties:
                        matchLabels:
                          description: Labels that must all be present with these values.
                          type: object
                          maxProperties: 32
                          additionalProperties: {type: string, maxLength: 63}
                        matchExpressions:
                          description: Requirements that must all hold.
                          type: array
                          maxItems: 32
                          items:
                            type: object
                            required: [key, operator]
                            x-kubernetes-validations:
                              - rule: "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)"
                                message: In and NotIn need values; Exists and DoesNotExist take none
                            properties:
                              key:
                                description: The label's name.
                                type: string
                                minLength: 1
                                maxLength: 317
                              operator:
                                description: How the label is tested.
                                type: string
                                enum: [In, NotIn, Exists, DoesNotExist]
                              values:
                                description: The values for In and NotIn.
                                type: array
                                maxItems: 64
                                items: {type: string, maxLength: 63}
                    allNodes: {description: 'With wholeNode, every node.', type: boolean}
                    containers:
                      description: >-
                        Only the containers with these names. Unset, all that run, sidecars and init containers included.
                      type: array
                      minItems: 1
                      maxItems: 64
                      items: {type: string, minLength: 1, maxLength: 63}
                    processes:
                      description: >-
                        Only the processes that have one of the names or one of the pids. It never reaches outside a selected
                        container, even under hostPID.
                      type: object
                      x-kubernetes-validations:
                        - rule: has(self.names) || has(self.pids)
                          message: 'is empty: give names or pids, as in {names: [java]}'
                      properties:
                        names:
                          description: Names of executables, such as java.
                          type: array
                          minItems: 1
                          maxItems: 64
                          items: {type: string, minLength: 1, maxLength: 255}
                        pids:
                          description: Process ids, as the container sees them.
                          type: array
                          minItems: 1
                          maxItems: 64
                          items: {type: integer, format: int32, minimum: 1, maximum: 4194304}
                    maxPods:
                      description: >-
                        At most this many pods: a stable choice, spread over nodes. Unset, all of them, up to the administrator's
                        limit.
                      type: integer
                      format: int64
                      x-kubernetes-validations:
                        - rule: self >= 1
                          message: must be at least 1; leave it out to profile every matching pod
                trigger:
                  description: >-
                    Makes a continuous session a flight recorder: its windows stay on the node, and are stored only around a
                    firing. An edit applies at once.
                  type: object
                  properties:
                    before:
                      description: How much is kept on the node, and stored when a trigger fires, 10s to 30m.
                      x-kubernetes-int-or-string: true
                      maxLength: 32
                      default: 2m
                      x-kubernetes-validations:
                        - rule: >-
                            type(self) == string && (self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h)){1,3}$') && duration(self)
                            >= duration('10s') && duration(self) <= duration('30m'))
                          message: must be a number with a unit (s, m or h) from 10s to 30m, such as 2m
                    after:
                      description: How much more is stored after a firing, 0s to 30m.
                      x-kubernetes-int-or-string: true
                      maxLength: 32
                      default: 30s
                      x-kubernetes-validations:
                        - rule: >-
                            type(self) == string && (self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h)){1,3}$') && duration(self)
                            >= duration('0s') && duration(self) <= duration('30m'))
                          message: must be a number with a unit (s, m or h) from 0s to 30m, such as 30s
                    cooldown:
                      description: How long a container does not fire again for the same reason, 0s to 24h.
                      x-kubernetes-int-or-string: true
                      maxLength: 32
                      default: 10m
                      x-kubernetes-validations:
                        - rule: >-
                            type(self) == string && (self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h)){1,3}$') && duration(self)
                            >= duration('0s') && duration(self) <= duration('24h'))
                          message: must be a number with a unit (s, m or h) from 0s to 24h, such as 10m
                    when:
                      description: Any one of these fires. With none, only `podprof fire` and alerts do.
                      type: array
                      maxItems: 16
                      items:
                        type: object
                        x-kubernetes-validations:
                          - rule: >-
                              [has(self.cpuAbove), has(self.throttledAbove), has(self.memoryAbove), has(self.oomKill) && self.oomKill,
                              has(self.crash) && self.crash, has(self.notReady) && self.notReady].exists_one(set, set)
                            message: >-
                              set exactly one of cpuAbove, throttledAbove, memoryAbove, oomKill, crash and notReady; give each its own
                              item of the list
                          - rule: '!has(self.__for__) || !(has(self.oomKill) && self.oomKill || has(self.crash) && self.crash)'
                            message: oomKill and crash happen at an instant, so remove for
                        properties:
                          cpuAbove:
                            description: CPU used, as a percentage of the limit, else of the request; or a quantity such as 1500m.
                            x-kubernetes-int-or-string: true
                            maxLength: 32
                            x-kubernetes-validations:
                              - rule: >-
                                  type(self) == int && self > 0 && self < 10000 || type(self) == string && self.matches('^[0-9]{1,6}([.][0-9]{1,3})?(%|m)?$')
                                  && self.matches('[1-9]')
                                message: must be a percentage such as "80%", or a number of CPUs such as 1500m
                          throttledAbove:
                            description: The percentage of the CPU quota's periods in which the container was throttled.
                            x-kubernetes-int-or-string: true
                            maxLength: 32
                            x-kubernetes-validations:
                              - rule: type(self) == string && self.matches('^[0-9]{1,2}([.][0-9]{1,3})?%$')
                                message: must be a percentage below 100, such as "25%"
                          memoryAbove:
                            description: The working set, as a percentage of the limit; or a quantity such as 512Mi.
                            x-kubernetes-int-or-string: true
                            maxLength: 32
                            x-kubernetes-validations:
                              - rule: >-
                                  type(self) == int && self >= 1048576 || type(self) == string
                                  && self.matches('^([0-9]{1,2}([.][0-9]{1,3})?%|[0-9]{1,9}([.][0-9]{1,3})?([kMGT]|[KMGT]i))$')
                                  && self.matches('[1-9]')
                                message: must be a percentage below 100 such as "90%", or a size with a unit such as 512Mi
                          oomKill: {description: The kernel kills one of the container's processes for lack of memory., type: boolean}
                          crash: {description: The container ends by a signal or with a failure., type: boolean}
                          notReady: {description: 'The pod was Ready, and is no longer.', type: boolean}
                          for:
                            description: How long the condition must hold, 0s to 30m. Unset, one reading is enough.
                            x-kubernetes-int-or-string: true
                            maxLength: 32
                            x-kubernetes-validations:
                              - rule: >-
                                  type(self) == string && (self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h)){1,3}$') && duration(self)
                                  >= duration('0s') && duration(self) <= duration('30m'))
                                message: must be a number with a unit (s, m or h) from 0s to 30m, such as 10s
                output:
                  description: Where results go and how long they stay. An edit applies from the next window.
                  type: object
                  default: {}
                  properties:
                    store:
                      description: "configmap, or a store named in the chart's values. Unset, the chart's defaultStore."
                      type: string
                      minLength: 1
                      maxLength: 63
                    push:
                      description: Backends named in the chart's values, which get each window too. One that fails costs no result.
                      type: array
                      maxItems: 8
                      items: {type: string, minLength: 1, maxLength: 63}
                    retention:
                      description: How long each result is kept, 1s to 8760h.
                      x-kubernetes-int-or-string: true
                      maxLength: 32
                      default: 168h
                      x-kubernetes-validations:
                        - rule: >-
                            type(self) == string && (self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h)){1,3}$') && duration(self)
                            >= duration('1s') && duration(self) <= duration('8760h'))
                          message: must be a number with a unit (s, m or h) from 1s to 8760h, such as 168h
                    deletionPolicy:
                      description: 'Delete: results go with the session. Retain: they have no owner and stay until they
                        expire.'
                      type: string
                      maxLength: 32
                      default: Delete
                      x-kubernetes-validations:
                        - rule: "self in ['Delete', 'Retain']"
                          message: must be Delete or Retain
            status:
              description: How the latest run is going.
              type: object
              default: {observedGeneration: -1}
              properties:
                phase:
                  description: Pending, Running, Succeeded, PartiallySucceeded or Failed.
                  type: string
                conditions:
                  description: Finished, which is true on every ending, and kstatus's Ready, Reconciling and Stalled.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {description: Which condition this is., type: string}
                      status:
                        description: Whether it holds.
                        type: string
                        enum: ['True', 'False', Unknown]
                      reason: {description: A stable word for why., type: string}
                      message: {description: What happened and what to do., type: string}
                      observedGeneration:
                        description: The generation that it describes.
                        type: integer
                        format: int64
                      lastTransitionTime:
                        description: When its status last changed.
                        type: string
                        format: date-time
                observedGeneration:
                  description: The generation that this status describes.
                  type: integer
                  format: int64
                  default: -1
                run: {description: 'The run''s number, from 1.', type: integer, format: int64}
                runHash:
                  description: A digest of the fields whose change starts a new run.
                  type: string
                acceptedTime:
                  description: When the operator first saw this run. startDeadline counts from here.
                  type: string
                  format: date-time
                startTime:
                  description: When the first node began to capture.
                  type: string
                  format: date-time
                stopTime:
                  description: 'When the operator saw stop: true, or cut the run short.'
                  type: string
                  format: date-time
                completionTime: {description: When the run finished., type: string, format: date-time}
                pods:
                  description: How many pods were profiled.
                  type: integer
                  format: int64
                types:
                  description: The spec's types, separated by commas, as kubectl get shows them.
                  type: string
                samples:
                  description: How many stacks this run has stored, including those that have expired since.
                  type: integer
                  format: int64
                findings:
                  description: >-
                    The three weightiest things that podprof explain finds wrong in the latest results. Each node judges single
                    windows, so it takes the command to find a leak or to compare pods.
                  type: array
                  items:
                    type: object
                    properties:
                      id: {description: 'Its kind, such as cpu-throttled.', type: string}
                      severity: {description: critical or warning., type: string}
                      title: {description: What is wrong., type: string}
                      remedy: {description: What to do., type: string}
                      share: {description: 'Its size, 0 to 1.', type: number}
                      time: {description: The end of the window that showed it., type: string, format: date-time}
                topFunctions:
                  description: >-
                    The ten functions with the most self time or bytes, for the first type, in the order that types lists them, that was
                    asked for.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {description: The function., type: string}
                      share: {description: 'Its share of the total, 0 to 1.', type: number}
                processes:
                  description: The twenty busiest processes.
                  type: array
                  items:
                    type: object
                    properties:
                      namespace: {description: The pod's namespace., type: string}
                      pod: {description: 'Its pod, if it has one.', type: string}
                      container: {description: Its container., type: string}
                      node: {description: Its node., type: string}
                      pid:
                        description: Its id, as its container sees it.
                        type: integer
                        format: int64
                      name: {description: Its executable's name., type: string}
                      runtime: {description: 'What it runs on, such as native or go.', type: string}
                      samples: {description: Its samples., type: integer, format: int64}
                quality:
                  description: How far the results can be trusted, and what they cost.
                  type: object
                  properties:
                    completeStacks:
                      description: The share of stacks that reach their thread's root, 0 to 1.
                      type: number
                    namedFrames: {description: 'The share of frames that have a name, 0 to 1.', type: number}
                    byType:
                      description: The same for each profile type.
                      type: object
                      additionalProperties:
                        type: object
                        properties:
                          samples: {description: Its stored stacks., type: integer, format: int64}
                          completeStacks: {description: 'The share that reach their root, 0 to 1.', type: number}
                          namedFrames: {description: 'The share of their frames that have a name, 0 to 1.', type: number}
                          incompleteStacks:
                            description: The other stacks, by the cause of the cut.
                            type: object
                            additionalProperties: {type: integer, format: int64}
                    lostSamples:
                      description: Samples that are not in the totals, by cause.
                      type: object
                      additionalProperties: {type: integer, format: int64}
                    agentCPUSeconds: {description: CPU time that the agents spent., type: number}
                    bpfCPUSeconds: {description: CPU time that BPF programs took from the nodes., type: number}
                    gapSeconds:
                      description: Time that the results do not cover, summed over nodes.
                      type: number
                    gaps:
                      description: The latest ten gaps.
                      type: array
                      items:
                        type: object
                        properties:
                          node: {description: The node., type: string}
                          startTime: {description: When the gap began., type: string, format: date-time}
                          endTime: {description: When it ended., type: string, format: date-time}
                          reason: {description: A stable word for why., type: string}
                    notices:
                      description: What else a reader of the results should know.
                      type: array
                      items:
                        type: object
                        properties:
                          reason: {description: A stable word., type: string}
                          message: {description: What it means and what to do., type: string}
                nodes:
                  description: The nodes that take part.
                  type: object
                  properties:
                    total: {description: How many there are., type: integer, format: int64}
                    running: {description: How many are capturing., type: integer, format: int64}
                    succeeded:
                      description: How many have finished well.
                      type: integer
                      format: int64
                    failed:
                      description: How many have failed or are lost.
                      type: integer
                      format: int64
                    items:
                      description: Up to twenty, those in trouble first.
                      type: array
                      items:
                        type: object
                        properties:
                          name: {description: The node., type: string}
                          phase: {description: 'Pending, Running, Idle, Succeeded or Failed.', type: string}
                          reason:
                            description: A stable word for what is wrong, if anything is.
                            type: string
                          message: {description: What happened and what to do., type: string}
                          samples: {description: Its stored samples., type: integer, format: int64}
                          sampler: {description: 'How it takes samples: bpf or perf.', type: string}
                vitals:
                  description: What the targets' limits did to them, in the stored windows.
                  type: object
                  properties:
                    periods: {description: The periods of their CPU quotas in which they ran., type: integer, format: int64}
                    throttledPeriods: {description: Those in which they used the quota up., type: integer, format: int64}
                    throttledSeconds: {description: 'How long they were held back, summed over CPUs.', type: number}
                    oomKills: {description: Processes killed for lack of memory., type: integer, format: int64}
                    message: {description: 'What stands out, and what to do.', type: string}
                firings:
                  description: What has fired the flight recorder in this run.
                  type: object
                  properties:
                    total: {description: How many firings there have been., type: integer, format: int64}
                    fromNodes: {description: How many of them came from a condition of when., type: integer, format: int64}
                    lastRequestTime:
                      description: When podprof fire or an alert last fired it.
                      type: string
                      format: date-time
                    recent:
                      description: The latest fifty, oldest first.
                      type: array
                      items:
                        type: object
                        properties:
                          number: {description: 'Its number in this run, from 1.', type: integer, format: int64}
                          reason:
                            description: CPUAbove, ThrottledAbove, MemoryAbove, OOMKill, Crash, NotReady, Manual or Alert.
                            type: string
                          namespace: {description: The pod's namespace., type: string}
                          pod: {description: The pod; unset if it is for every target., type: string}
                          container: {description: The container., type: string}
                          node: {description: The pod's node., type: string}
                          time: {description: When it fired., type: string, format: date-time}
                          value: {description: What was seen., type: string}
                          startTime: {description: Where its results begin., type: string, format: date-time}
                          endTime: {description: Where they end., type: string, format: date-time}
                          command: {description: The command that opens them., type: string}
                push:
                  description: How each backend of output.push is doing.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {description: The backend., type: string}
                      pushed: {description: Windows that it has taken., type: integer, format: int64}
                      failed: {description: Windows that were given up on., type: integer, format: int64}
                      reason: {description: 'A stable word for what is wrong now, if anything is.', type: string}
                      message: {description: What went wrong last and what to do., type: string}
                artifacts:
                  description: Where the results are. Each artifact is a gzipped pprof file.
                  type: object
                  properties:
                    total:
                      description: How many this run has stored, including those that have expired since.
                      type: integer
                      format: int64
                    bytes: {description: Their size., type: integer, format: int64}
                    expired: {description: True once all of them have expired., type: boolean}
                    stores:
                      description: The stores that hold results of this session, of any run.
                      type: array
                      items:
                        type: object
                        properties:
                          name: {description: 'Its name in the chart''s values, or configmap.', type: string}
                          s3:
                            description: Where an object store is.
                            type: object
                            properties:
                              endpoint: {description: Its URL; unset for AWS., type: string}
                              bucket: {description: The bucket., type: string}
                              region: {description: The region., type: string}
                              prefix: {description: What every key starts with., type: string}
                              addressing: {description: path or virtualHost; unset to choose., type: string}
                              caBundle: {description: 'The authorities to trust, in PEM form.', type: string}
                    items:
                      description: The latest twenty.
                      type: array
                      items:
                        type: object
                        properties:
                          name: {description: "The ConfigMap's name or the object's key.", type: string}
                          store: {description: The store that holds it., type: string}
                          node: {description: The node that it comes from., type: string}
                          startTime: {description: When its window began., type: string, format: date-time}
                          bytes: {description: Its size., type: integer, format: int64}
