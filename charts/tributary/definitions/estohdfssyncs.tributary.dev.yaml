# Generated from src/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: estohdfssyncs.tributary.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: tributary.dev
  scope: Namespaced
  names:
    kind: EsToHdfsSync
    plural: estohdfssyncs
    singular: estohdfssync
    shortNames:
      - es2h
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
        - name: Percent
          type: integer
          jsonPath: .status.progress.percent
        - name: Read
          type: integer
          jsonPath: .status.counters.read
        - name: Written
          type: integer
          jsonPath: .status.counters.written
        - name: Filtered
          type: integer
          jsonPath: .status.counters.filtered
        - name: Rate
          type: integer
          jsonPath: .status.progress.recordsPerSecond
          priority: 1
        - name: Next-Run
          type: string
          jsonPath: .status.nextRunTime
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
          description: Exports a query's hits to files on HDFS, once or on a schedule.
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
                source:
                  type: object
                  properties:
                    connection:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      description: The Elasticsearch Connection.
                    index:
                      type: string
                      maxLength: 1024
                      pattern: ^[^A-Z\\/?"<>|,#:\s_+-][^A-Z\\/?"<>|,#:\s]*(,[^A-Z\\/?"<>|,#:\s_+-][^A-Z\\/?"<>|,#:\s]*)*$
                      description: An index, alias, data stream or pattern, or several between commas.
                    query:
                      description: Query DSL. By default every document is exported.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    queryString:
                      description: A query such as `status:500 AND host:web*`.
                      type: string
                      minLength: 1
                      maxLength: 16384
                    missingIndex:
                      default: Wait
                      description: Whether a name that matches no index holds the run up, or counts as an empty index.
                      type: string
                      enum:
                        - Wait
                        - Empty
                    metadata:
                      default: []
                      description: Metadata to add to each document.
                      maxItems: 4
                      type: array
                      items:
                        type: string
                        enum:
                          - _id
                          - _index
                          - _routing
                          - _version
                    arrayFields:
                      default: []
                      description: The fields that hold arrays, which a mapping does not tell. For Parquet and Hive text.
                      maxItems: 1000
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 1024
                    allowPartialSource:
                      description: Exports an index whose `_source` is filtered, synthetic or derived, as the server gives it.
                      type: boolean
                    pageSize:
                      default: 10000
                      description: The most hits that one request asks for.
                      type: integer
                      minimum: 1
                      maximum: 10000
                    keepAlive:
                      default: 10m
                      description: How long the point in time outlives its last use.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h)$
                  required:
                    - connection
                    - index
                  x-kubernetes-validations:
                    - rule: "(has(self.query) ? 1 : 0) + (has(self.queryString) ? 1 : 0) <= 1"
                      message: set at most one of query, queryString
                  description: The documents to export.
                transforms:
                  default: []
                  description: Steps applied to each record, in order.
                  maxItems: 500
                  type: array
                  items:
                    type: object
                    properties:
                      filter:
                        type: string
                        minLength: 1
                        maxLength: 4096
                        description: Keeps only the records for which this is true.
                      set:
                        type: object
                        additionalProperties:
                          type: string
                          minLength: 1
                          maxLength: 4096
                        description: Sets each field to its expression's value; `.` is the document.
                      rename:
                        type: object
                        additionalProperties:
                          type: string
                          minLength: 1
                          maxLength: 1024
                        description: Moves each field to its new name.
                      lowercaseNames:
                        type: object
                        description: Puts the name of each top-level field in lower case.
                      dedot:
                        type: object
                        properties:
                          fields:
                            description: The objects whose keys to change. Defaults to the whole document.
                            minItems: 1
                            maxItems: 1000
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 1024
                          separator:
                            description: What takes the place of each dot. The default is "_".
                            type: string
                            minLength: 1
                            maxLength: 64
                          nest:
                            description: Makes `a.b` the field `b` of an object `a` instead.
                            type: boolean
                          recursive:
                            description: Whether the keys of inner objects change too. The default is true.
                            type: boolean
                        description: Takes the dots out of keys.
                      remove:
                        minItems: 1
                        maxItems: 1000
                        type: array
                        items:
                          type: string
                          minLength: 1
                          maxLength: 1024
                        description: Removes these fields.
                      keep:
                        minItems: 1
                        maxItems: 1000
                        type: array
                        items:
                          type: string
                          minLength: 1
                          maxLength: 1024
                        description: Removes all other fields.
                      convert:
                        type: object
                        additionalProperties:
                          type: string
                          enum:
                            - integer
                            - float
                            - boolean
                            - string
                            - ip
                        description: Converts each field to its type.
                      parseJson:
                        type: object
                        properties:
                          field:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            description: The field to read.
                          target:
                            description: Where to write the value. Defaults to `field`; `.` merges it into the document.
                            type: string
                            minLength: 1
                            maxLength: 1024
                          keepField:
                            description: "With `target: .`, leaves `field` in the document."
                            type: boolean
                          shallow:
                            description: "With `target: .`, replaces an object whole, where it would be merged."
                            type: boolean
                        required:
                          - field
                        description: Parses a field that holds JSON text.
                      date:
                        type: object
                        properties:
                          field:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            description: The field to read.
                          formats:
                            description: ISO8601, RFC2822, UNIX, UNIX_MS, or patterns such as `dd/MM/yyyy HH:mm`, tried in order. The default is ["ISO8601"].
                            minItems: 1
                            maxItems: 20
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 128
                          timeZone:
                            description: The zone of values that name none. The default is "UTC".
                            type: string
                            maxLength: 64
                          timeZoneField:
                            description: A field that names the zone. Where it is missing, `timeZone` applies.
                            type: string
                            minLength: 1
                            maxLength: 1024
                          yearFrom:
                            description: Gives the time that a date with no year comes before. Defaults to the message's or the file's own.
                            type: string
                            minLength: 1
                            maxLength: 4096
                          locale:
                            description: The language of month and day names. The default is "en-US".
                            type: string
                            maxLength: 32
                          target:
                            description: Where to write the result. Defaults to `field`.
                            type: string
                            minLength: 1
                            maxLength: 1024
                        required:
                          - field
                        description: Parses a date and writes it in UTC.
                      grok:
                        type: object
                        properties:
                          field:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            description: The field to read.
                          patterns:
                            minItems: 1
                            maxItems: 50
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 4096
                            description: Grok patterns; the first that matches is used.
                          definitions:
                            description: Further named patterns.
                            type: object
                            additionalProperties:
                              type: string
                              minLength: 1
                              maxLength: 4096
                          names:
                            description: Which of Logstash's two sets of field names the built-in patterns give.
                            type: string
                            enum:
                              - ECS
                              - Legacy
                          target:
                            description: The object to put the fields in. Defaults to the document itself.
                            type: string
                            minLength: 1
                            maxLength: 1024
                          matchAll:
                            description: Uses every pattern that matches.
                            type: boolean
                          keepEmpty:
                            description: Sets a field whose capture is empty text.
                            type: boolean
                          append:
                            description: Adds a capture to a field that has a value, making a list.
                            type: boolean
                          overwrite:
                            description: The fields that `append` does not apply to.
                            minItems: 1
                            maxItems: 1000
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 1024
                        required:
                          - field
                          - patterns
                        description: Extracts fields from text.
                      dissect:
                        type: object
                        properties:
                          field:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            description: The field to read.
                          pattern:
                            type: string
                            minLength: 1
                            maxLength: 4096
                            description: Fields and the text between them, such as `%{client} [%{time}] %{rest}`.
                          target:
                            description: The object to put the fields in. Defaults to the document itself.
                            type: string
                            minLength: 1
                            maxLength: 1024
                        required:
                          - field
                          - pattern
                        description: Cuts text into fields at fixed delimiters.
                      kv:
                        type: object
                        properties:
                          field:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            description: The field to read.
                          target:
                            description: The object to put the fields in. Defaults to the document itself.
                            type: string
                            minLength: 1
                            maxLength: 1024
                          fieldSplit:
                            description: Each of these characters ends a pair. The default is " ".
                            type: string
                            minLength: 1
                            maxLength: 64
                          valueSplit:
                            description: Each of these characters ends a key. The default is "=".
                            type: string
                            minLength: 1
                            maxLength: 64
                          fieldSplitPattern:
                            description: A regular expression, in place of `fieldSplit`.
                            type: string
                            minLength: 1
                            maxLength: 4096
                          valueSplitPattern:
                            description: A regular expression, in place of `valueSplit`.
                            type: string
                            minLength: 1
                            maxLength: 4096
                          includeKeys:
                            description: Takes only these keys.
                            minItems: 1
                            maxItems: 1000
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 1024
                          excludeKeys:
                            description: Leaves these keys out.
                            minItems: 1
                            maxItems: 1000
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 1024
                          prefix:
                            description: Goes before each key.
                            type: string
                            minLength: 1
                            maxLength: 64
                          trimKey:
                            description: Characters to take off both ends of each key.
                            type: string
                            minLength: 1
                            maxLength: 64
                          trimValue:
                            description: Characters to take off both ends of each value.
                            type: string
                            minLength: 1
                            maxLength: 64
                          brackets:
                            description: Whether (), [] and <> enclose a value, as quotes do. The default is true.
                            type: boolean
                        required:
                          - field
                        description: Extracts pairs such as `user=ana` from text.
                      csv:
                        type: object
                        properties:
                          field:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            description: The field to read.
                          columns:
                            description: The cells' names. A cell beyond them is called column1, column2 and so on.
                            minItems: 1
                            maxItems: 1000
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 1024
                          separator:
                            description: The text between cells. The default is ",".
                            type: string
                            minLength: 1
                            maxLength: 64
                          quote:
                            description: The character that encloses a cell. Empty for none. The default is "\"".
                            type: string
                            maxLength: 1
                          skipEmpty:
                            description: Leaves an empty cell out, where it would be null.
                            type: boolean
                          target:
                            description: The object to put the fields in. Defaults to the document itself.
                            type: string
                            minLength: 1
                            maxLength: 1024
                        required:
                          - field
                        description: Parses a field that holds one row of CSV.
                      split:
                        type: object
                        properties:
                          field:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            description: The list, or the text, to split.
                          target:
                            description: Where each record gets its item. Defaults to `field`.
                            type: string
                            minLength: 1
                            maxLength: 1024
                          separator:
                            description: The text between the pieces of a text. Defaults to a line break.
                            type: string
                            minLength: 1
                            maxLength: 64
                        required:
                          - field
                        description: Makes one record for each item of a list, or each piece of a text.
                      hash:
                        type: object
                        properties:
                          fields:
                            minItems: 1
                            maxItems: 1000
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 1024
                            description: The fields to replace.
                          connection:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            description: The `hashKey` Connection.
                          algorithm:
                            description: The HMAC's digest. The default is "sha256".
                            type: string
                            enum:
                              - sha256
                              - sha384
                              - sha512
                              - sha1
                              - md5
                          encoding:
                            description: How the result is written. The default is "hex".
                            type: string
                            enum:
                              - hex
                              - base64
                              - base64url
                        required:
                          - fields
                          - connection
                        description: Replaces values with a keyed hash, in dead letters too.
                      mask:
                        type: object
                        properties:
                          fields:
                            minItems: 1
                            maxItems: 1000
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 1024
                            description: The fields to mask.
                          pattern:
                            description: A regular expression. Only its matches are masked.
                            type: string
                            minLength: 1
                            maxLength: 4096
                          keepFirst:
                            description: How many characters stay at the start. The default is 0.
                            type: integer
                            minimum: 0
                            maximum: 64
                          keepLast:
                            description: How many characters stay at the end. The default is 0.
                            type: integer
                            minimum: 0
                            maximum: 64
                          replacement:
                            description: Stands for all that is hidden. Defaults to a * a character.
                            type: string
                            maxLength: 64
                        required:
                          - fields
                        description: Hides values, or parts of them, in dead letters too.
                      geoip:
                        type: object
                        properties:
                          field:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            description: The field that holds an IP address.
                          database:
                            type: object
                            properties:
                              connection:
                                type: string
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                description: A Connection that holds files, or an HTTP one.
                              path:
                                type: string
                                minLength: 1
                                maxLength: 2048
                                description: The file's path in that Connection. It may be gzipped.
                              refreshInterval:
                                description: How often a running worker looks for a new version. The default is "5m".
                                type: string
                                pattern: ^[1-9][0-9]{0,5}(ms|s|m|h)$
                              maxBytes:
                                description: A file that is larger, once unpacked, is refused. The default is "128Mi".
                                type: string
                                pattern: ^[1-9][0-9]{0,5}(Ki|Mi|Gi)$
                            required:
                              - connection
                              - path
                            description: A City, Country or ASN database in MaxMind's format (MMDB).
                          target:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            description: The object to put the fields in, such as `client`.
                          names:
                            description: Which of Logstash's two sets of field names to give. The default is "ECS".
                            type: string
                            enum:
                              - ECS
                              - Legacy
                          properties:
                            description: Gives only these, such as `geo.location`.
                            minItems: 1
                            maxItems: 1000
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 1024
                        required:
                          - field
                          - database
                          - target
                        description: Adds the place or the network of an IP address.
                      userAgent:
                        type: object
                        properties:
                          field:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            description: The field that holds a User-Agent header.
                          target:
                            description: The object to put the fields in; `.` is the document itself. The default is "user_agent".
                            type: string
                            minLength: 1
                            maxLength: 1024
                          names:
                            description: Which of Logstash's two sets of field names to give. The default is "ECS".
                            type: string
                            enum:
                              - ECS
                              - Legacy
                        required:
                          - field
                        description: Adds the browser, system and device that a User-Agent header names.
                      dictionary:
                        type: object
                        properties:
                          field:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            description: The field to read.
                          target:
                            description: Where to write the result. Defaults to `field`.
                            type: string
                            minLength: 1
                            maxLength: 1024
                          entries:
                            description: The value, of any type, for each key.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          patterns:
                            description: Tried in order.
                            minItems: 1
                            maxItems: 1000
                            type: array
                            items:
                              type: object
                              properties:
                                pattern:
                                  type: string
                                  minLength: 1
                                  maxLength: 4096
                                  description: A regular expression.
                                value:
                                  type: string
                                  maxLength: 4096
                                  description: The value for a key that it matches.
                              required:
                                - pattern
                                - value
                          file:
                            description: A JSON or YAML object, or CSV with a key and a value in each row.
                            type: object
                            properties:
                              connection:
                                type: string
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                description: A Connection that holds files, or an HTTP one.
                              path:
                                type: string
                                minLength: 1
                                maxLength: 2048
                                description: The file's path in that Connection. It may be gzipped.
                              refreshInterval:
                                description: How often a running worker looks for a new version. The default is "5m".
                                type: string
                                pattern: ^[1-9][0-9]{0,5}(ms|s|m|h)$
                              maxBytes:
                                description: A file that is larger, once unpacked, is refused. The default is "128Mi".
                                type: string
                                pattern: ^[1-9][0-9]{0,5}(Ki|Mi|Gi)$
                            required:
                              - connection
                              - path
                          format:
                            description: The file's format. Defaults to its name's ending.
                            type: string
                            enum:
                              - json
                              - yaml
                              - csv
                          default:
                            description: Gives the value for a key that has no entry.
                            type: string
                            minLength: 1
                            maxLength: 4096
                        required:
                          - field
                        x-kubernetes-validations:
                          - rule: "(has(self.entries) ? 1 : 0) + (has(self.patterns) ? 1 : 0) + (has(self.file) ? 1 : 0) == 1"
                            message: set exactly one of entries, patterns, file
                        description: Looks a field's value up in a table.
                      lookup:
                        type: object
                        properties:
                          connection:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            description: A `jdbc` Connection for a `query`, or an `elasticsearch` one for an `index`.
                          query:
                            description: A SELECT with no parameters. The key's condition is added.
                            type: string
                            minLength: 1
                            maxLength: 65536
                          index:
                            description: An index, an alias, or a list of patterns.
                            type: string
                            minLength: 1
                            maxLength: 1024
                          key:
                            type: object
                            additionalProperties:
                              type: string
                              minLength: 1
                              maxLength: 4096
                            description: For each column or field to match, the expression that gives its value. A field may be `_id`.
                          target:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            description: Where to write the match. With `.`, each of `fields` goes into the document itself.
                          fields:
                            description: Takes only these columns or fields.
                            minItems: 1
                            maxItems: 1000
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 1024
                          onMiss:
                            description: What becomes of a record whose key is null or matches nothing. The default is "SetNull".
                            type: string
                            enum:
                              - SetNull
                              - Filter
                              - DeadLetter
                          matches:
                            description: With several matches, One fails, First takes the first by `orderBy`, and All gives a list. The default is "One".
                            type: string
                            enum:
                              - One
                              - First
                              - All
                          orderBy:
                            description: Columns or fields that order the matches, each with ` desc` after it to reverse.
                            minItems: 1
                            maxItems: 8
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 1024
                          maxMatches:
                            description: Under All, a key with more matches than this fails. The default is 100.
                            type: integer
                            minimum: 1
                            maximum: 9999
                          timeZone:
                            description: The zone of the query's timestamps that have none.
                            type: string
                            maxLength: 64
                          cache:
                            description: Recent results. The default is {}.
                            type: object
                            properties:
                              ttl:
                                description: How long a match or a miss is used before it is looked up again. The default is "1m".
                                type: string
                                pattern: ^[1-9][0-9]{0,5}(ms|s|m|h)$
                              maxBytes:
                                description: How much memory the cache may take in each worker. The default is "32Mi".
                                type: string
                                pattern: ^[1-9][0-9]{0,5}(Ki|Mi|Gi)$
                          batchSize:
                            description: The most keys in one request. The default is 500.
                            type: integer
                            minimum: 1
                            maximum: 1000
                          concurrency:
                            description: The most requests that one worker sends at once. The default is 2.
                            type: integer
                            minimum: 1
                            maximum: 16
                        required:
                          - connection
                          - key
                          - target
                        x-kubernetes-validations:
                          - rule: "(has(self.query) ? 1 : 0) + (has(self.index) ? 1 : 0) == 1"
                            message: set exactly one of query, index
                        description: Joins the row of a SQL query, or the document of an index, that has a key.
                      embed:
                        type: object
                        properties:
                          connection:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            description: The HTTP Connection of an OpenAI-compatible API. Its URL usually ends in `/v1`.
                          model:
                            type: string
                            minLength: 1
                            maxLength: 256
                            description: The model's name on that server.
                          revision:
                            description: Any text. Change it when the same name has come to mean another model, to embed everything again.
                            type: string
                            minLength: 1
                            maxLength: 64
                          dimensions:
                            description: Asks for vectors of this size, if the model can vary it.
                            type: integer
                            minimum: 1
                            maximum: 16000
                          text:
                            type: string
                            minLength: 1
                            maxLength: 4096
                            description: Gives the text, or a list of texts to join as lines. Nulls are left out.
                          target:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            description: The field for the vector. Its model is noted beside it, in `TARGET_meta`.
                          passages:
                            description: Cuts the text up. `target` is then a nested list of `text` and `vector`.
                            type: object
                            properties:
                              size:
                                description: The most characters in a passage. The default is 1000.
                                type: integer
                                minimum: 20
                                maximum: 100000
                              overlap:
                                description: About how many of them repeat the passage before. The default is 0.
                                type: integer
                                minimum: 0
                                maximum: 50000
                              prefix:
                                description: Gives text that the model sees before each passage, such as the title.
                                type: string
                                minLength: 1
                                maxLength: 4096
                            x-kubernetes-validations:
                              - rule: 2 * self.overlap <= self.size
                                message: overlap must be at most half of size
                          batchSize:
                            description: The most texts in one request. The default is 32.
                            type: integer
                            minimum: 1
                            maximum: 512
                          concurrency:
                            description: Requests in flight per pod. The default is 4.
                            type: integer
                            minimum: 1
                            maximum: 32
                          maxTextsPerSecond:
                            description: The most texts that all pods together send in a second. Reused ones do not count.
                            type: integer
                            minimum: 1
                          forgetAfterDays:
                            description: Deletes a stored vector that no record has needed for this long. By default it is kept.
                            type: integer
                            minimum: 1
                            maximum: 36500
                        required:
                          - connection
                          - model
                          - text
                          - target
                        description: Adds a text's vector, from an embeddings server. Each text is sent only once.
                      when:
                        description: Applies this step only where this is true.
                        type: string
                        minLength: 1
                        maxLength: 4096
                      tagOnFailure:
                        description: If the step fails, adds these to the record's `tags` and goes on, with no dead letter.
                        maxItems: 10
                        type: array
                        items:
                          type: string
                          minLength: 1
                          maxLength: 256
                      failureField:
                        description: If the step fails, sets this field to true and goes on.
                        type: string
                        minLength: 1
                        maxLength: 1024
                    x-kubernetes-validations:
                      - rule: "(has(self.filter) ? 1 : 0) + (has(self.set) ? 1 : 0) + (has(self.rename) ? 1 : 0) + (has(self.lowercaseNames) ? 1 : 0) + (has(self.dedot) ? 1 : 0) + (has(self.remove) ? 1 : 0) + (has(self.keep) ? 1 : 0) + (has(self.convert) ? 1 : 0) + (has(self.parseJson) ? 1 : 0) + (has(self.date) ? 1 : 0) + (has(self.grok) ? 1 : 0) + (has(self.dissect) ? 1 : 0) + (has(self.kv) ? 1 : 0) + (has(self.csv) ? 1 : 0) + (has(self.split) ? 1 : 0) + (has(self.hash) ? 1 : 0) + (has(self.mask) ? 1 : 0) + (has(self.geoip) ? 1 : 0) + (has(self.userAgent) ? 1 : 0) + (has(self.dictionary) ? 1 : 0) + (has(self.lookup) ? 1 : 0) + (has(self.embed) ? 1 : 0) == 1"
                        message: set exactly one of filter, set, rename, lowercaseNames, dedot, remove, keep, convert, parseJson, date, grok, dissect, kv, csv, split, hash, mask, geoip, userAgent, dictionary, lookup, embed
                target:
                  type: object
                  properties:
                    connection:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      description: An HDFS, S3 or Azure Connection, or under `tributary run` a folder Connection.
                    path:
                      type: string
                      maxLength: 4096
                      pattern: ^\/
                      description: The folder that each run replaces.
                    format:
                      description: How files are written; JSON lines by default.
                      default: {}
                      type: object
                      properties:
                        jsonLines:
                          description: One JSON object a line.
                          type: object
                        delimited:
                          description: CSV, with any delimiter. Values are quoted where they need it.
                          type: object
                          properties:
                            columns:
                              description: Short for `target.columns` with only names.
                              minItems: 1
                              maxItems: 10000
                              type: array
                              items:
                                type: string
                                minLength: 1
                                maxLength: 1024
                            delimiter:
                              default: ","
                              description: What separates fields.
                              type: string
                              maxLength: 16
                              pattern: ^[^\r\n"]+$
                            header:
                              default: false
                              description: Whether each file begins with the columns' names.
                              type: boolean
                        hiveText:
                          description: Hive's default text format, with backslash escapes.
                          type: object
                        parquet:
                          description: Parquet, with a schema from the mapping.
                          type: object
                      x-kubernetes-validations:
                        - rule: "(has(self.jsonLines) ? 1 : 0) + (has(self.delimited) ? 1 : 0) + (has(self.hiveText) ? 1 : 0) + (has(self.parquet) ? 1 : 0) <= 1"
                          message: set at most one of jsonLines, delimited, hiveText, parquet
                    columns:
                      description: What to write, in order. By default, every field.
                      minItems: 1
                      maxItems: 10000
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            description: The column's name.
                          from:
                            description: A dotted field name, or metadata such as `_id`. Defaults to `name`.
                            type: string
                            minLength: 1
                            maxLength: 1024
                          type:
                            description: A Hive type, in place of the mapping's. `string` takes any value, and an object or array as JSON.
                            type: string
                            maxLength: 32
                            pattern: ^((string|boolean|int|bigint|double|timestamp|decimal\([1-9][0-9]?,[0-9]{1,2}\))|array<(string|boolean|int|bigint|double|timestamp|decimal\([1-9][0-9]?,[0-9]{1,2}\))>)$
                        required:
                          - name
                    compression:
                      description: The codec. Only Parquet takes snappy, which is its default; the others default to none.
                      type: string
                      enum:
                        - none
                        - gzip
                        - zstd
                        - snappy
                    hive:
                      description: Registers the folder as an external Hive table.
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
                        fileSystem:
                          description: What Hive calls the cluster or bucket. By default, what the database's location does.
                          type: string
                          maxLength: 300
                          pattern: ^(hdfs|viewfs|s3[an]?|gs|abfss?|wasbs?):\/\/[^\s/]+$
                      required:
                        - connection
                        - table
                    maxFileSize:
                      default: 128Mi
                      description: The size at which a file is completed.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(Ki|Mi|Gi)$
                  required:
                    - connection
                    - path
                  description: The files to write.
                state:
                  description: Where the state is kept, if not on the source's cluster.
                  type: object
                  properties:
                    connection:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      description: An Elasticsearch Connection.
                  required:
                    - connection
                parallelism:
                  default: 1
                  description: How many pods share a run, with one slice each.
                  type: integer
                  minimum: 1
                  maximum: 256
                schedule:
                  description: When to export again. Without it the sync runs once.
                  type: object
                  properties:
                    cron:
                      type: string
                      minLength: 1
                      maxLength: 128
                      description: A cron expression, or a name such as @hourly.
                    timeZone:
                      default: UTC
                      description: The zone that it is read in.
                      type: string
                      maxLength: 64
                  required:
                    - cron
                maxRecordsPerSecond:
                  description: The most records that all pods together read in a second. By default there is no limit.
                  type: integer
                  minimum: 1
                requests:
                  description: One-off actions, each done once for each new token.
                  type: object
                  properties:
                    trigger:
                      type: object
                      properties:
                        token:
                          type: string
                          minLength: 1
                          maxLength: 128
                          description: Any text that this action of this sync has not had before.
                      required:
                        - token
                      description: Runs, sweeps or polls now.
                suspend:
                  default: false
                  description: Stops the pods. Their position is kept.
                  type: boolean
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
              required:
                - source
                - target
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
                counters:
                  description: Totals of the latest run, as of its last completed files.
                  type: object
                  properties:
                    read:
                      type: integer
                      description: Hits read; the sum of the other four.
                    written:
                      type: integer
                      description: Records written.
                    superseded:
                      type: integer
                      description: Always 0.
                    filtered:
                      type: integer
                      description: Hits that a filter dropped.
                    deadLettered:
                      type: integer
                      description: Always 0, since a bad record fails the run.
                  required:
                    - read
                    - written
                    - superseded
                    - filtered
                    - deadLettered
                progress:
                  description: How far the latest run is.
                  type: object
                  properties:
                    hitsDone:
                      type: integer
                      description: Hits read, those of unfinished files included.
                    hitsTotal:
                      type: integer
                      description: Hits in the point in time.
                    percent:
                      type: integer
                      description: "`hitsDone` as a share of `hitsTotal`."
                    recordsPerSecond:
                      type: integer
                      description: The run's average rate.
                  required:
                    - hitsDone
                    - hitsTotal
                    - percent
                    - recordsPerSecond
                run:
                  description: The latest run.
                  type: object
                  properties:
                    number:
                      type: integer
                      description: Counts up from 1.
                    startTime:
                      type: string
                      description: When it began.
                    finishTime:
                      description: When it ended.
                      type: string
                  required:
                    - number
                    - startTime
                published:
                  description: The latest complete export.
                  type: object
                  properties:
                    path:
                      type: string
                      description: Its folder.
                    snapshotTime:
                      type: string
                      description: The moment that it shows.
                    records:
                      type: integer
                      description: Records in it.
                    files:
                      type: integer
                      description: Data files in it.
                    bytes:
                      type: integer
                      description: Their stored size.
                  required:
                    - path
                    - snapshotTime
                    - records
                    - files
                    - bytes
                requests:
                  description: The last request of each action, by the action's name.
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      token:
                        type: string
                        description: The last token that was consumed.
                      phase:
                        type: string
                        enum:
                          - Pending
                          - Done
                          - Skipped
                          - Refused
                        description: What has come of it.
                      message:
                        type: string
                        description: What it does or did, or what holds it up.
                      time:
                        type: string
                        description: When it was consumed.
                      observedToken:
                        description: The token in the spec, if that was consumed earlier.
                        type: string
                    required:
                      - token
                      - phase
                      - message
                      - time
                stepInputs:
                  description: The data files and keys that running workers use. A step is listed again for each pod that differs.
                  type: array
                  items:
                    type: object
                    properties:
                      step:
                        type: string
                        description: The step that uses it.
                      sha256:
                        description: The SHA-256 of the version in use, as its Connection holds it. A key has none.
                        type: string
                      problem:
                        description: Why the worker cannot tell that this version is the newest, or load a newer.
                        type: string
                    required:
                      - step
                nextRunTime:
                  description: When the next run starts.
                  type: string
              default:
                observedGeneration: -1
