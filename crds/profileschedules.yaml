apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: profileschedules.podprof.dev
spec:
  group: podprof.dev
  scope: Namespaced
  names:
    kind: ProfileSchedule
    listKind: ProfileScheduleList
    plural: profileschedules
    singular: profileschedule
    shortNames: [profsched]
    categories: [podprof]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Schedule, type: string, jsonPath: .spec.schedule}
        - {name: Timezone, type: string, jsonPath: .spec.timeZone}
        - {name: Suspend, type: boolean, jsonPath: .spec.suspend}
        - {name: Last, type: date, jsonPath: .status.lastScheduleTime}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Creates ProfileSessions on a schedule, as a CronJob creates Jobs.
          type: object
          required: [spec]
          properties:
            apiVersion: {description: podprof.dev/v1alpha1, type: string}
            kind: {description: ProfileSchedule, type: string}
            metadata: {type: object}
            spec:
              description: When to profile, and what.
              type: object
              required: [schedule, template]
              properties:
                schedule:
                  description: Five cron fields, such as "0 3 * * *", or @hourly, @daily, @weekly, @monthly or @yearly.
                  type: string
                  maxLength: 256
                  x-kubernetes-validations:
                    - rule: >-
                        self.matches('^ *(@(hourly|daily|midnight|weekly|monthly|yearly|annually)|([0-9A-Za-z*?/,-]+ +){4}[0-9A-Za-z*?/,-]+)
                        *$')
                      message: >-
                        must be five cron fields (minute, hour, day, month, weekday), such as "0 3 * * *"; a time zone goes
                        in timeZone
                timeZone:
                  description: A name such as Europe/Oslo. Unset, UTC.
                  type: string
                  maxLength: 64
                  pattern: ^[A-Za-z][A-Za-z0-9_+-]*(/[A-Za-z0-9_+-]+)*$
                suspend:
                  description: True starts no more sessions, and leaves running ones alone.
                  type: boolean
                  default: false
                concurrencyPolicy:
                  description: >-
                    What to do when a session is due while the last still runs. Allow: run both. Forbid: wait for it. Replace:
                    stop it, keeping its results.
                  type: string
                  maxLength: 32
                  default: Allow
                  x-kubernetes-validations:
                    - rule: "self in ['Allow', 'Forbid', 'Replace']"
                      message: must be Allow, Forbid or Replace
                startingDeadlineSeconds:
                  description: >-
                    A start that is later than this is skipped. Unset, the latest missed start is always made up for.
                  type: integer
                  format: int64
                  minimum: 1
                  maximum: 31536000
                historyLimit:
                  description: How many finished sessions to keep. Retained results outlive them.
                  type: integer
                  format: int64
                  default: 3
                  minimum: 0
                  maximum: 1000
                template:
                  description: The sessions to create.
                  type: object
                  required: [spec]
                  properties:
                    metadata:
                      description: What to put on each session.
                      type: object
                      properties:
                        labels:
                          description: Its labels.
                          type: object
                          additionalProperties: {type: string}
                        annotations:
                          description: Its annotations.
                          type: object
                          additionalProperties: {type: string}
                    # Copied from profilesessions.yaml by scripts/generate.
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
                              default: Retain
                              x-kubernetes-validations:
                                - rule: "self in ['Delete', 'Retain']"
                                  message: must be Delete or Retain
                    # End of the copy.
            status:
              description: What the schedule has done.
              type: object
              default: {observedGeneration: -1}
              properties:
                conditions:
                  description: kstatus's Ready and Stalled.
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
                active:
                  description: Its sessions that have not finished.
                  type: array
                  items: {type: string}
                lastScheduleTime:
                  description: When the latest session was due.
                  type: string
                  format: date-time
                lastSuccessfulTime:
                  description: When a session last succeeded.
                  type: string
                  format: date-time
                nextScheduleTime:
                  description: When the next session is due.
                  type: string
                  format: date-time
