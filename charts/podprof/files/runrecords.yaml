# Copied from crds/runrecords.yaml by scripts/generate.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: runrecords.podprof.dev
spec:
  group: podprof.dev
  scope: Namespaced
  names:
    kind: RunRecord
    listKind: RunRecordList
    plural: runrecords
    singular: runrecord
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Namespace, type: string, jsonPath: .spec.session.namespace}
        - {name: Session, type: string, jsonPath: .spec.session.name}
        - {name: Run, type: integer, jsonPath: .spec.session.run}
        - {name: Retention, type: string, jsonPath: .spec.retention}
        - {name: Closed, type: date, jsonPath: .spec.closeTime}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: >-
            The operator's account of what one run has stored. Internal: it lasts as long as the results, so that they are
            budgeted and expired even after their session is gone.
          type: object
          required: [spec]
          properties:
            apiVersion: {description: podprof.dev/v1alpha1, type: string}
            kind: {description: RunRecord, type: string}
            metadata: {type: object}
            spec:
              description: The account.
              type: object
              required: [session]
              properties:
                session:
                  description: The run that this belongs to.
                  type: object
                  required: [namespace, name, uid, run]
                  properties:
                    namespace: {description: The session's namespace., type: string}
                    name: {description: Its name., type: string}
                    uid: {description: Its UID., type: string}
                    run: {description: The run's number., type: integer, format: int64}
                stores:
                  description: The stores that the run has used.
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
                      credentialsSecret:
                        description: The Secret with its keys, in podprof's namespace.
                        type: string
                retention: {description: How long each result is kept., type: string}
                retain: {description: Results outlive the session., type: boolean}
                oldestTime:
                  description: No result was stored before this.
                  type: string
                  format: date-time
                closeTime:
                  description: When the last of the run's NodeCaptures ended.
                  type: string
                  format: date-time
                retiredBytes:
                  description: Put in ConfigMaps by NodeCaptures that no longer exist.
                  type: integer
                  format: int64
                lastRetired:
                  description: The UID of the NodeCapture that was last added to retiredBytes.
                  type: string
                freedBytes:
                  description: Of all that went into ConfigMaps, what has been deleted.
                  type: integer
                  format: int64
