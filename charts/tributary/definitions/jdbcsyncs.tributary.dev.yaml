# Generated from src/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: jdbcsyncs.tributary.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: tributary.dev
  scope: Namespaced
  names:
    kind: JdbcSync
    plural: jdbcsyncs
    singular: jdbcsync
    shortNames:
      - jdbc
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
        - name: Superseded
          type: integer
          jsonPath: .status.counters.superseded
        - name: Rejected
          type: integer
          jsonPath: .status.counters.deadLettered
        - name: Dead
          type: integer
          jsonPath: .status.deadLetters.count
        - name: Degraded
          type: string
          jsonPath: .status.conditions[?(@.type=="Degraded")].reason
        - name: Lag
          type: integer
          jsonPath: .status..lagSeconds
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
          description: Keeps an index in step with a SQL query, folding joined rows into documents.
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
                      description: The JDBC Connection.
                    query:
                      type: string
                      minLength: 1
                      maxLength: 100000
                      description: One SELECT that gives every row of every document.
                    key:
                      minItems: 1
                      maxItems: 16
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 256
                      description: The columns that identify a document, and make its default id.
                    fold:
                      default: {}
                      description: Fields that gather a document's several rows into arrays.
                      type: object
                      additionalProperties:
                        type: object
                        properties:
                          column:
                            description: Gives an array of this column's values.
                            type: string
                            minLength: 1
                            maxLength: 256
                          columns:
                            description: Gives an array of objects, with each field taken from its column.
                            type: object
                            additionalProperties:
                              type: string
                              minLength: 1
                              maxLength: 256
                          distinctBy:
                            description: The columns that identify one child. Required when there are several folds.
                            minItems: 1
                            maxItems: 16
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 256
                          orderBy:
                            description: The columns to sort the children by. Defaults to `distinctBy`, then the values.
                            minItems: 1
                            maxItems: 16
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 256
                        x-kubernetes-validations:
                          - rule: "(has(self.column) ? 1 : 0) + (has(self.columns) ? 1 : 0) == 1"
                            message: set exactly one of column, columns
                      maxProperties: 100
                    maxChildren:
                      default: 10000
                      description: The longest array. A document past it is a dead letter.
                      type: integer
                      minimum: 1
                      maximum: 100000
                    capture:
                      default: Poll
                      description: "How changes are found: by polling `changes`, or from the database's log of every table under the query."
                      type: string
                      enum:
                        - Poll
                        - Log
                    maxRetainedLog:
                      default: 5Gi
                      description: The most log that a PostgreSQL slot may hold back. Past it the slot is dropped, and a sweep catches up.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(Ki|Mi|Gi)$
                    keepSlot:
                      default: false
                      description: Under `tributary run`, keep the PostgreSQL slot between runs. The server must have `max_slot_wal_keep_size`.
                      type: boolean
                    changes:
                      default: []
                      description: Where to learn which documents have changed.
                      maxItems: 32
                      type: array
                      items:
                        type: object
                        properties:
                          table:
                            description: The table to watch, as `name` or `schema.name`.
                            type: string
                            minLength: 1
                            maxLength: 512
                          query:
                            description: A query to poll, where no one table has both the key and the cursor; or one to `match` rows with.
                            type: string
                            minLength: 1
                            maxLength: 100000
                          key:
                            minItems: 1
                            maxItems: 16
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 256
                            description: The columns that hold the parent's key, in the order of `source.key`.
                          cursor:
                            description: "A timestamp or numeric column that rises whenever a row is written. Without it, the entry is a rule for `capture: Log`."
                            type: string
                            minLength: 1
                            maxLength: 256
                          match:
                            description: "For a rule with a `query`: each column of `table`, and the column of `query` that must equal it."
                            type: object
                            additionalProperties:
                              type: string
                              minLength: 1
                              maxLength: 256
                            minProperties: 1
                            maxProperties: 16
                        required:
                          - key
                        x-kubernetes-validations:
                          - rule: "!has(self.cursor) || has(self.table) != has(self.query)"
                            message: set exactly one of table, query
                          - rule: "has(self.cursor) ? !has(self.match) : has(self.table) && has(self.query) == has(self.match)"
                            message: set cursor, or state a rule with table alone or with table, query and match
                    interval:
                      default: 1s
                      description: "How often `changes` are polled. Under `capture: Log`, the shortest pause between sweeps that changes start."
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h)$
                    overlap:
                      description: "How late a commit may be: 60s by default, or 2s beyond the open transactions where they can be seen."
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h)$
                    timeZone:
                      description: The zone of timestamps that have none. The default is the URL's, or else UTC.
                      type: string
                      maxLength: 64
                  required:
                    - connection
                    - query
                    - key
                  x-kubernetes-validations:
                    - rule: self.capture == 'Log' || self.changes.all(each, has(each.cursor))
                      message: give each entry of changes a cursor, or set capture to Log
                  description: The rows to read.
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
                    indexRef:
                      description: An EsIndex to write to.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    connection:
                      description: The Elasticsearch Connection, with `index` or `indexExpression`.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    index:
                      description: An index, alias or data stream to write to.
                      type: string
                      maxLength: 240
                      pattern: ^[^A-Z\\/*?"<>|,#:\s_+.-][^A-Z\\/*?"<>|,#:\s]*$
                    indexExpression:
                      description: Gives each record's index.
                      type: string
                      minLength: 1
                      maxLength: 4096
                    allowedIndices:
                      description: The names that `indexExpression` may give; `*` stands for any text.
                      minItems: 1
                      maxItems: 100
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 255
                    createIndex:
                      default: true
                      description: Whether to create a missing index, rather than wait for it.
                      type: boolean
                    idExpression:
                      description: Gives each document's id. The default comes from its place in the source.
                      type: string
                      minLength: 1
                      maxLength: 4096
                    routingExpression:
                      description: Gives each document's routing value.
                      type: string
                      minLength: 1
                      maxLength: 4096
                    action:
                      default: Index
                      description: Index replaces a document, Create leaves an existing one alone, and Upsert merges into it.
                      type: string
                      enum:
                        - Index
                        - Create
                        - Upsert
                    deleteWhen:
                      description: Deletes the document with the record's id where this is true.
                      type: string
                      minLength: 1
                      maxLength: 4096
                    pipeline:
                      description: An ingest pipeline to write through.
                      type: string
                      minLength: 1
                      maxLength: 255
                    mode:
                      description: Replace loads a fresh index behind `indexRef`, and swaps it in when complete.
                      type: string
                      enum:
                        - Merge
                        - Replace
                  x-kubernetes-validations:
                    - rule: "(has(self.indexRef) ? 1 : 0) + (has(self.index) ? 1 : 0) + (has(self.indexExpression) ? 1 : 0) == 1"
                      message: set exactly one of indexRef, index, indexExpression
                    - rule: "(has(self.indexRef) ? 1 : 0) + (has(self.connection) ? 1 : 0) == 1"
                      message: set exactly one of indexRef, connection
                    - rule: has(self.indexExpression) == has(self.allowedIndices)
                      message: set indexExpression and allowedIndices together
                  description: Where and how documents are written.
                outputs:
                  default: []
                  description: Further destinations of each document.
                  maxItems: 16
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        pattern: ^[a-z][-a-z0-9]{0,39}$
                        description: Names its counters.
                      when:
                        description: Sends only the records for which this is true.
                        type: string
                        minLength: 1
                        maxLength: 4096
                      required:
                        description: Whether the sync waits for it. The default is true, but false for mail.
                        type: boolean
                      includeLoads:
                        description: Whether it gets a first load or a reload. The default is true, but false for mail and webhooks.
                        type: boolean
                      index:
                        type: object
                        properties:
                          indexRef:
                            description: An EsIndex to write to.
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          connection:
                            description: The Elasticsearch Connection, with `index` or `indexExpression`.
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          index:
                            description: An index, alias or data stream to write to.
                            type: string
                            maxLength: 240
                            pattern: ^[^A-Z\\/*?"<>|,#:\s_+.-][^A-Z\\/*?"<>|,#:\s]*$
                          indexExpression:
                            description: Gives each record's index.
                            type: string
                            minLength: 1
                            maxLength: 4096
                          allowedIndices:
                            description: The names that `indexExpression` may give; `*` stands for any text.
                            minItems: 1
                            maxItems: 100
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 255
                          createIndex:
                            description: Whether to create a missing index, rather than wait for it. The default is true.
                            type: boolean
                          idExpression:
                            description: Gives each document's id. The default comes from its place in the source.
                            type: string
                            minLength: 1
                            maxLength: 4096
                          routingExpression:
                            description: Gives each document's routing value.
                            type: string
                            minLength: 1
                            maxLength: 4096
                          action:
                            description: Index replaces a document, Create leaves an existing one alone, and Upsert merges into it. The default is "Index".
                            type: string
                            enum:
                              - Index
                              - Create
                              - Upsert
                          deleteWhen:
                            description: Deletes the document with the record's id where this is true.
                            type: string
                            minLength: 1
                            maxLength: 4096
                          pipeline:
                            description: An ingest pipeline to write through.
                            type: string
                            minLength: 1
                            maxLength: 255
                        x-kubernetes-validations:
                          - rule: "(has(self.indexRef) ? 1 : 0) + (has(self.index) ? 1 : 0) + (has(self.indexExpression) ? 1 : 0) == 1"
                            message: set exactly one of indexRef, index, indexExpression
                          - rule: "(has(self.indexRef) ? 1 : 0) + (has(self.connection) ? 1 : 0) == 1"
                            message: set exactly one of indexRef, connection
                          - rule: has(self.indexExpression) == has(self.allowedIndices)
                            message: set indexExpression and allowedIndices together
                        description: Another index.
                      kafka:
                        type: object
                        properties:
                          connection:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            description: The Kafka Connection.
                          topic:
                            type: string
                            pattern: ^[-._a-zA-Z0-9]{1,249}$
                            description: The topic, which must exist.
                          keyExpression:
                            description: Gives the key. The default is the document's id.
                            type: string
                            minLength: 1
                            maxLength: 4096
                          bodyExpression:
                            description: "Gives the body: text as it is, and anything else as JSON."
                            type: string
                            minLength: 1
                            maxLength: 4096
                        required:
                          - connection
                          - topic
                        description: A Kafka topic.
                      amqp:
                        type: object
                        properties:
                          connection:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            description: The AMQP Connection.
                          queue:
                            description: A queue, which must exist.
                            type: string
                            minLength: 1
                            maxLength: 255
                          exchange:
                            description: An exchange, which must route each message somewhere.
                            type: string
                            minLength: 1
                            maxLength: 255
                          routingKey:
                            description: The routing key for `exchange`.
                            type: string
                            maxLength: 255
                          bodyExpression:
                            description: "Gives the body: text as it is, and anything else as JSON."
                            type: string
                            minLength: 1
                            maxLength: 4096
                        required:
                          - connection
                        x-kubernetes-validations:
                          - rule: "(has(self.queue) ? 1 : 0) + (has(self.exchange) ? 1 : 0) == 1"
                            message: set exactly one of queue, exchange
                          - rule: "(has(self.queue) ? 1 : 0) + (has(self.routingKey) ? 1 : 0) <= 1"
                            message: set at most one of queue, routingKey
                        description: A RabbitMQ queue or exchange.
                      webhook:
                        type: object
                        properties:
                          connection:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            description: The HTTP Connection.
                          path:
                            description: A path and query below the Connection's URL.
                            type: string
                            maxLength: 2048
                            pattern: ^[^\s#\\]*$
                          method:
                            description: The request's method. The default is "POST".
                            type: string
                            enum:
                              - POST
                              - PUT
                          recordsPerRequest:
                            description: Sends up to this many records at once, as an array.
                            type: integer
                            minimum: 2
                            maximum: 10000
                          bodyExpression:
                            description: Gives the body, which is sent as JSON.
                            type: string
                            minLength: 1
                            maxLength: 4096
                        required:
                          - connection
                        description: An HTTP request for each record.
                      mail:
                        type: object
                        properties:
                          connection:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            description: The SMTP Connection.
                          to:
                            minItems: 1
                            maxItems: 50
                            type: array
                            items:
                              type: string
                              maxLength: 254
                              pattern: ^[^\s@<>(),;:"]+@[^\s@<>(),;:"]+$
                            description: The recipients.
                          subject:
                            type: string
                            minLength: 1
                            maxLength: 200
                            pattern: ^[^\r\n]*$
                            description: The subject of every mail.
                          bodyExpression:
                            description: "Gives the body: text as it is, and anything else as JSON."
                            type: string
                            minLength: 1
                            maxLength: 4096
                        required:
                          - connection
                          - to
                          - subject
                        description: A mail for each batch.
                      console:
                        type: object
                        properties:
                          bodyExpression:
                            description: "Gives the body: text as it is, and anything else as JSON."
                            type: string
                            minLength: 1
                            maxLength: 4096
                        description: A line on standard output.
                      hdfs:
                        type: object
                        properties:
                          connection:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            description: "The Connection: HDFS, S3 or Azure."
                          path:
                            type: string
                            maxLength: 4096
                            pattern: ^\/
                            description: The folder that the files appear in.
                          format:
                            description: JSON lines by default. The default is {}.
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
                                    minItems: 1
                                    maxItems: 10000
                                    type: array
                                    items:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                    description: The fields to write, in order.
                                  delimiter:
                                    description: What separates fields. The default is ",".
                                    type: string
                                    maxLength: 16
                                    pattern: ^[^\r\n"]+$
                                  header:
                                    description: Whether each file begins with the columns' names. The default is false.
                                    type: boolean
                                required:
                                  - columns
                            x-kubernetes-validations:
                              - rule: "(has(self.jsonLines) ? 1 : 0) + (has(self.delimited) ? 1 : 0) <= 1"
                                message: set at most one of jsonLines, delimited
                          compression:
                            description: The files' codec. The default is "none".
                            type: string
                            enum:
                              - none
                              - gzip
                          rollSize:
                            description: The size at which a file is completed. The default is "128Mi".
                            type: string
                            pattern: ^[1-9][0-9]{0,5}(Ki|Mi|Gi)$
                          rollInterval:
                            description: The age at which a file is completed. The default is "5m".
                            type: string
                            pattern: ^[1-9][0-9]{0,5}(ms|s|m|h)$
                        required:
                          - connection
                          - path
                        description: Files in HDFS or an object store.
                    required:
                      - name
                    x-kubernetes-validations:
                      - rule: "(has(self.index) ? 1 : 0) + (has(self.kafka) ? 1 : 0) + (has(self.amqp) ? 1 : 0) + (has(self.webhook) ? 1 : 0) + (has(self.mail) ? 1 : 0) + (has(self.console) ? 1 : 0) + (has(self.hdfs) ? 1 : 0) == 1"
                        message: set exactly one of index, kafka, amqp, webhook, mail, console, hdfs
                onError:
                  default: DeadLetter
                  description: Whether a bad record is stored as a dead letter or stops the sync.
                  type: string
                  enum:
                    - DeadLetter
                    - Stall
                maxFailedPercent:
                  default: 90
                  description: The share of bad records past which the sync stalls rather than store more dead letters. It does not apply to HTTP and Fluentd.
                  type: integer
                  minimum: 0
                  maximum: 100
                batch:
                  description: The size and number of bulk requests.
                  default: {}
                  type: object
                  properties:
                    maxBytes:
                      default: 2Mi
                      description: Source bytes after which a batch is sent.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(Ki|Mi|Gi)$
                    maxRecords:
                      default: 20000
                      description: Records after which a batch is sent.
                      type: integer
                      minimum: 1
                      maximum: 100000
                    concurrency:
                      default: 3
                      description: Batches in flight per pod.
                      type: integer
                      minimum: 1
                      maximum: 32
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
                    reset:
                      type: object
                      properties:
                        token:
                          type: string
                          minLength: 1
                          maxLength: 128
                          description: Any text that this action of this sync has not had before.
                        time:
                          description: Goes back to this time, in place of the start.
                          type: string
                          format: date-time
                          pattern: ^(?:(?:\d\d[2468][048]|\d\d[13579][26]|\d\d0[48]|[02468][048]00|[13579][26]00)-02-29|\d{4}-(?:(?:0[13578]|1[02])-(?:0[1-9]|[12]\d|3[01])|(?:0[469]|11)-(?:0[1-9]|[12]\d|30)|(?:02)-(?:0[1-9]|1\d|2[0-8])))T(?:(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?(?:Z|([+-](?:[01]\d|2[0-3]):[0-5]\d)))$
                        cursor:
                          description: Goes back to this offset or cursor value.
                          type: string
                          minLength: 1
                          maxLength: 1024
                        only:
                          description: The topics, partitions or entries of `changes` to move, as `status.cursors` names them.
                          minItems: 1
                          maxItems: 1000
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 512
                      required:
                        - token
                      x-kubernetes-validations:
                        - rule: "(has(self.time) ? 1 : 0) + (has(self.cursor) ? 1 : 0) <= 1"
                          message: set at most one of time, cursor
                      description: Reads the source again.
                    replay:
                      type: object
                      properties:
                        token:
                          type: string
                          minLength: 1
                          maxLength: 128
                          description: Any text that this action of this sync has not had before.
                        reason:
                          description: Only the dead letters with this reason.
                          type: string
                          minLength: 1
                          maxLength: 128
                        ids:
                          description: Only the dead letters with these ids.
                          minItems: 1
                          maxItems: 1000
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 256
                      required:
                        - token
                      description: Passes dead letters through today's transforms.
                    purge:
                      type: object
                      properties:
                        token:
                          type: string
                          minLength: 1
                          maxLength: 128
                          description: Any text that this action of this sync has not had before.
                        reason:
                          description: Only the dead letters with this reason.
                          type: string
                          minLength: 1
                          maxLength: 128
                        ids:
                          description: Only the dead letters with these ids.
                          minItems: 1
                          maxItems: 1000
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 256
                      required:
                        - token
                      description: Deletes dead letters.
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
                approveLoad:
                  description: "Under `mode: Replace`, the `status.load.id` that may be swapped in although over 1% of its rows were rejected."
                  type: string
                  maxLength: 64
                reconcile:
                  description: The sweep that compares the index with the database, and repairs it.
                  default: {}
                  type: object
                  properties:
                    enabled:
                      default: true
                      description: "Whether sweeps run. Under `capture: Log`, those that a change calls for always do."
                      type: boolean
                    interval:
                      description: "The pause between sweeps: 5m by default, 10s when there are no `changes`, and 6h when the log shows every change."
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h)$
                    maxDocumentsPerSecond:
                      default: 5000
                      description: How fast a sweep may go.
                      type: integer
                      minimum: 1
                    maxDeletePercent:
                      default: 25
                      description: The share of documents that a sweep, or one transaction, may delete without approval.
                      type: integer
                      minimum: 0
                      maximum: 100
                    approveDeletes:
                      description: The token that status gives when a sweep wants to delete more.
                      type: string
                      maxLength: 64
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
                  description: Totals of the current load, as of the last checkpoint.
                  type: object
                  properties:
                    read:
                      type: integer
                      description: Records read; the sum of the other four.
                    written:
                      type: integer
                      description: Records indexed, merged or deleted.
                    superseded:
                      type: integer
                      description: Records that lost to a newer or, under Create, an existing document.
                    filtered:
                      type: integer
                      description: Records that a filter dropped.
                    deadLettered:
                      type: integer
                      description: Records stored as dead letters.
                    outputs:
                      description: Each output's own counters, by its name.
                      type: object
                      additionalProperties:
                        type: object
                        properties:
                          matched:
                            type: integer
                            description: Records meant for this output.
                          sent:
                            type: integer
                            description: Those that it acknowledged.
                          deadLettered:
                            type: integer
                            description: Those that a required output rejected.
                          dropped:
                            type: integer
                            description: Those that a best-effort output could not deliver.
                          lastDrop:
                            description: Why it last dropped some.
                            type: string
                        required:
                          - matched
                          - sent
                          - deadLettered
                          - dropped
                    embeddings:
                      description: What the `embed` steps have paid for, and what they have not.
                      type: object
                      properties:
                        embedded:
                          type: integer
                          description: Texts and passages that the server made a vector for.
                        reused:
                          type: integer
                          description: Those that needed no call, because their vector was stored.
                      required:
                        - embedded
                        - reused
                  required:
                    - read
                    - written
                    - superseded
                    - filtered
                    - deadLettered
                load:
                  description: The current pass over the source from its beginning.
                  type: object
                  properties:
                    id:
                      type: string
                      description: Changes whenever the sync starts over.
                    cause:
                      type: string
                      enum:
                        - FirstLoad
                        - SpecChanged
                        - TargetReplaced
                        - TargetRestored
                        - StateLost
                        - FilesChanged
                        - Reset
                      description: Why it began.
                    startTime:
                      type: string
                      description: When it began.
                  required:
                    - id
                    - cause
                    - startTime
                deadLetters:
                  description: The dead letters that are stored now, from any load.
                  type: object
                  properties:
                    count:
                      type: integer
                      description: All of them.
                    reasons:
                      type: array
                      items:
                        type: object
                        properties:
                          reason:
                            type: string
                            description: Why they were rejected.
                          count:
                            type: integer
                            description: How many.
                          newestTime:
                            type: string
                            description: When the newest was read.
                        required:
                          - reason
                          - count
                          - newestTime
                      description: The twenty commonest reasons.
                    sync:
                      type: string
                      description: The `sync` field of these letters in their index.
                    basis:
                      type: string
                      description: A digest of the status that they were counted at.
                  required:
                    - count
                    - reasons
                    - sync
                    - basis
                recent:
                  description: About the last 10,000 records. Absent while none of them is a dead letter.
                  type: object
                  properties:
                    read:
                      type: integer
                      description: How many records.
                    deadLettered:
                      type: number
                      description: About how many of them are dead letters.
                  required:
                    - read
                    - deadLettered
                deletedIndices:
                  description: Computed or dated indices that were deleted after this load wrote to them.
                  type: object
                  properties:
                    count:
                      type: integer
                      description: How many.
                    recreated:
                      type: array
                      items:
                        type: string
                      description: The last ten of those that a late record has made again.
                  required:
                    - count
                    - recreated
                outdatedVectors:
                  description: Documents whose vector is from another model than the spec names.
                  type: integer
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
                progress:
                  description: How far the load is.
                  type: object
                  properties:
                    rowsDone:
                      type: integer
                      description: Rows read.
                    rowsEstimated:
                      type: integer
                      description: The database's estimate of the query's rows.
                    percent:
                      type: integer
                      description: The one as a share of the other; 100 only once the load is complete.
                  required:
                    - rowsDone
                    - rowsEstimated
                    - percent
                throughput:
                  type: object
                  properties:
                    recordsPerSecond:
                      type: integer
                      description: Records read in a second, over the last few seconds.
                    sample:
                      description: What the next rate is measured from. Absent while idle.
                      type: object
                      properties:
                        read:
                          type: integer
                          description: "`counters.read` at that moment."
                        time:
                          type: string
                          description: The moment.
                      required:
                        - read
                        - time
                  required:
                    - recordsPerSecond
                  description: How fast records flow.
                cursors:
                  description: One per entry of `changes`.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: The table, or the entry's place in `changes`.
                      value:
                        description: The newest cursor value delivered, as the database writes it.
                        type: string
                      settled:
                        description: The value up to which no more rows are expected.
                        type: string
                      lagSeconds:
                        description: The age of the last complete poll; 0 while polls keep up, and absent when unknown.
                        type: integer
                      guarantee:
                        description: How late commits are caught.
                        type: string
                        enum:
                          - OpenTransactions
                          - Overlap
                      message:
                        description: What that guarantee means here, and how to get a better one.
                        type: string
                    required:
                      - name
                log:
                  description: "Under `capture: Log`, how the log is followed."
                  type: object
                  properties:
                    connection:
                      type: string
                      description: The Connection whose log it is.
                    sweepReason:
                      description: Why a sweep is due or under way.
                      type: string
                    position:
                      description: "How far the log has been delivered: an LSN, or a binlog file and offset."
                      type: string
                    lagSeconds:
                      description: How far behind the index is; 0 while it keeps up, and absent when unknown.
                      type: integer
                    slot:
                      description: The replication slot, and the publication of the same name.
                      type: string
                    retainedBytes:
                      description: The log that the slot holds back, rounded down to 16 MiB.
                      type: integer
                    message:
                      description: What would make the server safer, or why the slot was dropped.
                      type: string
                  required:
                    - connection
                tables:
                  description: "How each table under the query is followed. Under `capture: Poll`, only those that no cursor watches."
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: The table, as `schema.name`.
                      followedBy:
                        type: string
                        enum:
                          - Key
                          - Sweep
                          - None
                        description: "Key: a change names its documents. Sweep: it starts a sweep. None: it waits for the periodic sweep."
                      message:
                        description: Why it is not followed by key, or what slows it.
                        type: string
                      advice:
                        description: Statements that would make it faster. Tributary runs none of them.
                        type: array
                        items:
                          type: string
                    required:
                      - name
                      - followedBy
                inSyncAsOf:
                  description: Every change made before this time is in the index or is a dead letter, hard deletes included.
                  type: string
                staleDocuments:
                  description: Documents that stay as they were, because the latest form of their rows was rejected.
                  type: integer
                sweep:
                  description: The sweep that is under way.
                  type: object
                  properties:
                    startTime:
                      type: string
                      description: When it began.
                    finishTime:
                      description: When it ended.
                      type: string
                    compared:
                      type: integer
                      description: Documents that the query gave.
                    missing:
                      type: integer
                      description: Those that the index lacked, and were written.
                    differing:
                      type: integer
                      description: Those that the index held with other content, and were written.
                    deleted:
                      type: integer
                      description: Documents that the query no longer gives, and were deleted.
                    alwaysDiffering:
                      description: "Where most documents differed: the fields in which all of those did."
                      type: array
                      items:
                        type: string
                  required:
                    - startTime
                    - compared
                    - missing
                    - differing
                    - deleted
                lastSweep:
                  description: The last complete sweep, and what it repaired.
                  type: object
                  properties:
                    startTime:
                      type: string
                      description: When it began.
                    finishTime:
                      description: When it ended.
                      type: string
                    compared:
                      type: integer
                      description: Documents that the query gave.
                    missing:
                      type: integer
                      description: Those that the index lacked, and were written.
                    differing:
                      type: integer
                      description: Those that the index held with other content, and were written.
                    deleted:
                      type: integer
                      description: Documents that the query no longer gives, and were deleted.
                    alwaysDiffering:
                      description: "Where most documents differed: the fields in which all of those did."
                      type: array
                      items:
                        type: string
                  required:
                    - startTime
                    - compared
                    - missing
                    - differing
                    - deleted
              default:
                observedGeneration: -1
