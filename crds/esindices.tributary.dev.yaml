# Generated from src/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: esindices.tributary.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: tributary.dev
  scope: Namespaced
  names:
    kind: EsIndex
    plural: esindices
    singular: esindex
    shortNames:
      - esi
    categories:
      - tributary
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Health
          type: string
          jsonPath: .status.health
        - name: Documents
          type: integer
          jsonPath: .status.documents
        - name: Size
          type: string
          jsonPath: .status.size
        - name: Migration
          type: string
          jsonPath: .status.migration.phase
          priority: 1
        - name: Index
          type: string
          jsonPath: .status.index
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: An index behind a stable alias, with its settings and mappings.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: The desired state.
              type: object
              properties:
                connection:
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                  description: The Elasticsearch Connection that holds the index.
                name:
                  description: The alias that readers and writers use. Defaults to `metadata.name`.
                  type: string
                  maxLength: 240
                  pattern: ^[^A-Z\\/*?"<>|,#:\s_+.-][^A-Z\\/*?"<>|,#:\s]*$
                settings:
                  description: Index settings, analysis included, as the create index API takes them.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                mappings:
                  description: Mappings, as the create index API takes them.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                dated:
                  description: Declares a template for indices such as `NAME-2026.01.31`, in place of one index.
                  type: object
                  properties:
                    field:
                      default: "@timestamp"
                      description: The field that holds each record's time.
                      type: string
                      minLength: 1
                      maxLength: 1024
                    period:
                      default: Day
                      description: How much time, in UTC, one index covers.
                      type: string
                      enum:
                        - Hour
                        - Day
                        - Month
                dataStream:
                  description: Declares a data stream, in place of one index.
                  type: object
                lifecyclePolicy:
                  description: The name of an index lifecycle policy to apply.
                  type: string
                  minLength: 1
                  maxLength: 255
                adopt:
                  default: false
                  description: Takes over an index or alias of this name that no EsIndex owns.
                  type: boolean
                allowedNamespaces:
                  description: Other namespaces whose syncs may write to this index, or export it.
                  maxItems: 100
                  type: array
                  items:
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                hive:
                  type: object
                  properties:
                    connection:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      description: The Hive Connection.
                    table:
                      type: string
                      maxLength: 257
                      pattern: ^(\w+\.)?\w+$
                      description: The table, as `name` or `database.name`.
                    columnNames:
                      description: Hive's name for a field, or for `_id`. A field inside an object goes by the last part of its name.
                      type: object
                      additionalProperties:
                        type: string
                        pattern: ^[a-z][a-z0-9_]{0,119}$
                    arrayFields:
                      description: The fields that hold arrays, which a mapping does not tell.
                      maxItems: 1000
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 1024
                    urls:
                      description: Where Hive reaches Elasticsearch, if not at the Connection's URLs.
                      minItems: 1
                      maxItems: 32
                      type: array
                      items:
                        type: string
                        maxLength: 2048
                        pattern: ^https?:\/\/[^\s/?#@]+(\/[^\s?#@]*)?$
                    properties:
                      description: Further `es.` settings of ES-Hadoop, as table properties. Passwords are refused.
                      type: object
                      additionalProperties:
                        type: string
                        maxLength: 4000
                  required:
                    - connection
                    - table
                  description: Keeps a Hive table that reads and writes this index through Elastic's storage handler.
                migration:
                  description: What happens on a change that the index cannot take in place.
                  default: {}
                  type: object
                  properties:
                    strategy:
                      default: Reindex
                      description: Whether a breaking change migrates the index or is refused.
                      type: string
                      enum:
                        - Reindex
                        - Block
                    promote:
                      default: Automatic
                      description: Whether the swap waits for `approve`.
                      type: string
                      enum:
                        - Automatic
                        - Manual
                    approve:
                      description: The `status.migration.id` that may swap, under Manual.
                      type: string
                      maxLength: 63
                    keepPrevious:
                      default: 1
                      description: How many replaced generations to keep.
                      type: integer
                      minimum: 0
                      maximum: 100
                    maxWriteBlock:
                      default: 5s
                      description: How long writes may be blocked before the swap is put off.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h)$
                    maxDocumentsPerSecond:
                      description: Slows the first copy, over all pods. Catching up is never slowed.
                      type: integer
                      minimum: 1
                    parallelism:
                      default: 1
                      description: Pods that copy; at most one for each shard.
                      type: integer
                      minimum: 1
                      maximum: 64
                    worker:
                      description: Resources and placement of the pods.
                      type: object
                      properties:
                        resources:
                          description: CPU and memory. The default requests 100m and 256Mi. Without a memory limit, it is 1Gi or twice the request, whichever is more.
                          type: object
                          properties:
                            requests:
                              description: What each pod reserves.
                              type: object
                              additionalProperties:
                                x-kubernetes-int-or-string: true
                            limits:
                              description: What each pod may use.
                              type: object
                              additionalProperties:
                                x-kubernetes-int-or-string: true
                        nodeSelector:
                          description: As in a pod spec.
                          type: object
                          additionalProperties:
                            type: string
                        tolerations:
                          description: As in a pod spec.
                          maxItems: 50
                          type: array
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        affinity:
                          description: As in a pod spec.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        priorityClassName:
                          description: As in a pod spec.
                          type: string
                          maxLength: 253
                leanLoads:
                  description: Fills an empty generation first, and adds its replicas afterwards.
                  default: {}
                  type: object
                  properties:
                    when:
                      default: Large
                      description: Which loads of an empty index go without replicas. Large is from 10,000 records, or 1 MiB of files.
                      type: string
                      enum:
                        - Large
                        - Always
                        - Never
                    reloadAfter:
                      default: 3m
                      description: How long a node may be away with a shard that has no replica yet, before the load starts again.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h)$
                deletionPolicy:
                  default: Retain
                  description: Whether deleting this resource also deletes the index, and the Hive table, that it owns.
                  type: string
                  enum:
                    - Retain
                    - Delete
              required:
                - connection
              x-kubernetes-validations:
                - rule: "(has(self.dated) ? 1 : 0) + (has(self.dataStream) ? 1 : 0) <= 1"
                  message: set at most one of dated, dataStream
            status:
              description: The observed state.
              type: object
              properties:
                observedGeneration:
                  description: The generation that this status is about.
                  type: integer
                conditions:
                  description: Ready, and Reconciling, Stalled or Degraded while they hold (kstatus).
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: Ready, Reconciling, Stalled or Degraded.
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                        description: Whether the condition holds.
                      reason:
                        type: string
                        description: The cause, as one stable word.
                      message:
                        type: string
                        description: The cause and the remedy.
                      observedGeneration:
                        description: The generation that this condition is about.
                        type: integer
                      lastTransitionTime:
                        type: string
                        description: When `status` last changed.
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                stateIndex:
                  description: The index that holds its state, once none is left in an earlier release's.
                  type: string
                index:
                  description: The index behind the alias, while this resource owns it.
                  type: string
                health:
                  description: green, yellow or red.
                  type: string
                documents:
                  description: Searchable documents, not counting nested ones.
                  type: integer
                sizeBytes:
                  description: The size of the primary shards.
                  type: integer
                size:
                  description: The same size, for people.
                  type: string
                migration:
                  description: The migration that is under way or refused.
                  type: object
                  properties:
                    id:
                      type: string
                      description: Names this change of this index, for `spec.migration.approve`.
                    alias:
                      type: string
                      description: The alias that will move.
                    phase:
                      type: string
                      enum:
                        - Refused
                        - Copying
                        - Replicating
                        - CatchingUp
                        - AwaitingApproval
                        - Promoting
                      description: How far it has got.
                    cause:
                      type: string
                      description: The differences that call for it.
                    to:
                      description: The next generation.
                      type: string
                    copied:
                      description: Documents of the first copy so far.
                      type: integer
                    percent:
                      description: The same, as a share of the index.
                      type: integer
                  required:
                    - id
                    - alias
                    - phase
                    - cause
                leanLoad:
                  description: The lean load that is under way.
                  type: object
                  properties:
                    alias:
                      type: string
                      description: The alias that the index was made for.
                    index:
                      type: string
                      description: The generation that lacks its replicas.
                    phase:
                      type: string
                      enum:
                        - Loading
                        - Replicating
                      description: Whether it is being filled, or is getting its replicas.
                  required:
                    - alias
                    - index
                    - phase
                hive:
                  type: object
                  properties:
                    connection:
                      type: string
                      description: The Hive Connection.
                    table:
                      type: string
                      description: The table, as `database.name`.
                    columns:
                      type: integer
                      description: How many columns it has.
                    omitted:
                      description: The first 20 fields that have no column, each with the reason.
                      type: array
                      items:
                        type: string
                  required:
                    - connection
                    - table
                    - columns
                  description: The Hive table that this resource keeps.
              default:
                observedGeneration: -1
