# Generated from src/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: hdfstoessyncs.tributary.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: tributary.dev
  scope: Namespaced
  names:
    kind: HdfsToEsSync
    plural: hdfstoessyncs
    singular: hdfstoessync
    shortNames:
      - h2es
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
        - name: Rate
          type: integer
          jsonPath: .status.progress.recordsPerSecond
          priority: 1
        - name: Snapshot
          type: string
          jsonPath: .status.snapshot.id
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
          description: Loads files or a table into an index, once or on a schedule.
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
                      description: "The Connection that holds the files: HDFS, S3 or Azure, or under `tributary run` a folder."
                    path:
                      description: A file, a folder or a glob. Folders are read with everything below them.
                      type: string
                      maxLength: 4096
                      pattern: ^\/
                    hive:
                      description: A Hive table, in place of `path`, `format` and `partitionColumns`.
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
                        partitionFilter:
                          description: Reads only the partitions for which this is true; their columns are in `doc`.
                          type: string
                          minLength: 1
                          maxLength: 4096
                        fileSystem:
                          description: What Hive calls the Connection's cluster or bucket, if that goes by another name.
                          type: string
                          maxLength: 300
                          pattern: ^(hdfs|viewfs|s3[an]?|gs|abfss?|wasbs?):\/\/[^\s/]+$
                      required:
                        - connection
                        - table
                    iceberg:
                      description: An Iceberg table, whose current snapshot the index mirrors.
                      type: object
                      properties:
                        catalog:
                          description: A Connection of the type `icebergRest` or `hive`.
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        table:
                          description: The table in that catalog, as `namespace.name`. Namespaces may be nested.
                          type: string
                          maxLength: 1024
                          pattern: ^[^.]+(\.[^.]+)+$
                        path:
                          description: "For a table with no catalog: its folder, or one of its metadata files."
                          type: string
                          maxLength: 4096
                          pattern: ^\/
                        guessVersion:
                          description: "With the `path` of a table that a catalog manages: reads its newest metadata, committed or not."
                          type: boolean
                        ref:
                          description: A branch or a tag to follow, in place of `main`.
                          type: string
                          minLength: 1
                          maxLength: 256
                        fileSystem:
                          description: What the table calls the source Connection's cluster, if its NameNode goes by another name.
                          type: string
                          maxLength: 300
                          pattern: ^[a-z][a-z0-9]*:\/\/[^\s/]+$
                      x-kubernetes-validations:
                        - rule: "(has(self.table) ? 1 : 0) + (has(self.path) ? 1 : 0) == 1"
                          message: set exactly one of table, path
                        - rule: has(self.catalog) == has(self.table)
                          message: set catalog and table together
                    delta:
                      description: A Delta table, whose current version the index mirrors.
                      type: object
                      properties:
                        catalog:
                          description: A Connection of the type `hive`.
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        table:
                          description: The table in that metastore, as `database.name`.
                          type: string
                          maxLength: 1024
                          pattern: ^[^.]+(\.[^.]+)+$
                        path:
                          description: The table's folder, which holds `_delta_log`.
                          type: string
                          maxLength: 4096
                          pattern: ^\/
                        fileSystem:
                          description: What the table calls the source Connection's cluster, if its NameNode goes by another name.
                          type: string
                          maxLength: 300
                          pattern: ^[a-z][a-z0-9]*:\/\/[^\s/]+$
                      x-kubernetes-validations:
                        - rule: "(has(self.table) ? 1 : 0) + (has(self.path) ? 1 : 0) == 1"
                          message: set exactly one of table, path
                        - rule: has(self.catalog) == has(self.table)
                          message: set catalog and table together
                    format:
                      description: How files are read. By default Parquet, ORC and Avro are recognised, and the rest is JSON lines.
                      default: {}
                      type: object
                      properties:
                        jsonLines:
                          description: "JSON objects: one a line, indented, or in one array."
                          type: object
                          properties:
                            encoding:
                              default: utf-8
                              description: The text encoding, such as windows-1252 or utf-16le.
                              type: string
                              maxLength: 32
                        text:
                          description: One document for each line of text.
                          type: object
                          properties:
                            field:
                              default: message
                              description: The field that takes the line.
                              type: string
                              minLength: 1
                              maxLength: 1024
                            multiline:
                              description: Joins several lines, such as those of a stack trace, into one record.
                              type: object
                              properties:
                                pattern:
                                  type: string
                                  minLength: 1
                                  maxLength: 4096
                                  description: A regular expression, which may use grok's names, for the lines that are joined.
                                negate:
                                  default: false
                                  description: Whether the lines that do not match are joined instead.
                                  type: boolean
                                what:
                                  default: Previous
                                  description: The line that such a line is joined to.
                                  type: string
                                  enum:
                                    - Previous
                                    - Next
                                maxLines:
                                  description: Ends a record after this many lines. By default none is cut short.
                                  type: integer
                                  minimum: 2
                              required:
                                - pattern
                            encoding:
                              default: utf-8
                              description: The text encoding, such as windows-1252 or utf-16le.
                              type: string
                              maxLength: 32
                        delimited:
                          description: CSV and its relatives.
                          type: object
                          properties:
                            delimiter:
                              description: What separates fields. By default, whichever of comma, semicolon, tab and | the file uses.
                              type: string
                              maxLength: 16
                              pattern: ^[^\r\n]+$
                            quote:
                              default: '"'
                              description: The quote character. Empty means that fields are never quoted.
                              type: string
                              pattern: ^[!-/:-@[-`{-~]?$
                            escape:
                              description: What precedes a quote inside quotes. By default the quote is doubled.
                              type: string
                              pattern: ^[!-/:-@[-`{-~]?$
                            header:
                              default: false
                              description: Whether a row at the top names the columns.
                              type: boolean
                            columns:
                              description: The column names, in order. With `header`, the columns to take from it, in any order or letter case.
                              minItems: 1
                              maxItems: 10000
                              type: array
                              items:
                                type: string
                                minLength: 1
                                maxLength: 1024
                            overflowColumn:
                              description: The one column whose values may hold unquoted delimiters.
                              type: string
                              minLength: 1
                              maxLength: 1024
                            skipLines:
                              default: 0
                              description: Lines to ignore at the top of each file.
                              type: integer
                              minimum: 0
                              maximum: 1000
                            encoding:
                              default: utf-8
                              description: The text encoding, such as windows-1252 or utf-16le.
                              type: string
                              maxLength: 32
                          x-kubernetes-validations:
                            - rule: self.header || has(self.columns)
                              message: "set header: true, or name the columns"
                        hiveText:
                          description: Hive's default text format.
                          type: object
                          properties:
                            columns:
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
                                  type:
                                    description: Its Hive type, such as bigint or `array<string>`. The default is "string".
                                    type: string
                                    minLength: 1
                                    maxLength: 65536
                                required:
                                  - name
                              description: The columns, in order.
                            fieldDelimiter:
                              default: "\x01"
                              description: What separates columns. As in Hive, `-2` is the byte 0xFE.
                              type: string
                              maxLength: 4
                              pattern: ^([^\r\n]|-([1-9][0-9]?|1[01][0-9]|12[0-8]))$
                            collectionDelimiter:
                              default: "\x02"
                              description: What separates the items of an array, map or struct.
                              type: string
                              maxLength: 4
                              pattern: ^([^\r\n]|-([1-9][0-9]?|1[01][0-9]|12[0-8]))$
                            mapKeyDelimiter:
                              default: "\x03"
                              description: What separates a map's key from its value.
                              type: string
                              maxLength: 4
                              pattern: ^([^\r\n]|-([1-9][0-9]?|1[01][0-9]|12[0-8]))$
                            nullValue:
                              default: \N
                              description: The text that stands for null.
                              type: string
                              maxLength: 64
                            escape:
                              description: What precedes a delimiter inside a value. By default nothing is escaped.
                              type: string
                              maxLength: 4
                              pattern: ^([^\r\n]|-([1-9][0-9]?|1[01][0-9]|12[0-8]))$
                            skipLines:
                              default: 0
                              description: Lines to ignore at the top of each file.
                              type: integer
                              minimum: 0
                              maximum: 1000
                          required:
                            - columns
                        parquet:
                          description: Parquet files only.
                          type: object
                          properties:
                            binaryAsString:
                              description: Whether bytes that are not marked as text are read as text, as Impala's strings need. By default they become Base64.
                              type: boolean
                        orc:
                          description: ORC files only.
                          type: object
                        avro:
                          description: Avro container files only.
                          type: object
                      x-kubernetes-validations:
                        - rule: "(has(self.jsonLines) ? 1 : 0) + (has(self.text) ? 1 : 0) + (has(self.delimited) ? 1 : 0) + (has(self.hiveText) ? 1 : 0) + (has(self.parquet) ? 1 : 0) + (has(self.orc) ? 1 : 0) + (has(self.avro) ? 1 : 0) <= 1"
                          message: set at most one of jsonLines, text, delimited, hiveText, parquet, orc, avro
                    partitionColumns:
                      description: The `key=value` folders that become columns. By default all do, as text, for Parquet, ORC, Avro and Hive text, and none for other formats.
                      maxItems: 64
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            description: The column's name.
                          type:
                            description: Its Hive type, such as bigint or `array<string>`. The default is "string".
                            type: string
                            minLength: 1
                            maxLength: 65536
                        required:
                          - name
                    timeZone:
                      description: The zone of timestamps that have none. The default is UTC.
                      type: string
                      maxLength: 64
                    waitForSuccess:
                      description: Whether files are read only once their folder has a `_SUCCESS` file.
                      type: boolean
                    splitSize:
                      default: 16Mi
                      description: The size of the pieces in which large files are shared among pods.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(Ki|Mi|Gi)$
                    onFileReplaced:
                      default: Replace
                      description: Whether the documents of an overwritten file or a rewritten partition are deleted once its successor is loaded.
                      type: string
                      enum:
                        - Replace
                        - Keep
                  required:
                    - connection
                  x-kubernetes-validations:
                    - rule: "(has(self.path) ? 1 : 0) + (has(self.hive) ? 1 : 0) + (has(self.iceberg) ? 1 : 0) + (has(self.delta) ? 1 : 0) == 1"
                      message: set exactly one of path, hive, iceberg, delta
                  description: The files or the table to read.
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
                  description: "Under `mode: Replace`, the `status.load.id` that may be swapped in although over 1% of it was rejected."
                  type: string
                  maxLength: 128
                parallelism:
                  default: 1
                  description: How many pods share a run.
                  type: integer
                  minimum: 1
                  maximum: 256
                schedule:
                  description: When to look for new and changed files. Without it the sync runs once.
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
                  description: How far the latest run is.
                  type: object
                  properties:
                    filesDone:
                      type: integer
                      description: Files read to their end.
                    filesTotal:
                      type: integer
                      description: New and changed files in this run.
                    bytesDone:
                      type: integer
                      description: Stored bytes read.
                    bytesTotal:
                      type: integer
                      description: Stored bytes to read.
                    percent:
                      type: integer
                      description: "`bytesDone` as a share of `bytesTotal`."
                    recordsPerSecond:
                      type: integer
                      description: The run's average rate.
                    estimatedFinishTime:
                      description: When the run will end at that rate.
                      type: string
                  required:
                    - filesDone
                    - filesTotal
                    - bytesDone
                    - bytesTotal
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
                    counters:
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
                      description: This run's share of the counters.
                  required:
                    - number
                    - startTime
                    - counters
                snapshot:
                  description: The table's snapshot that the index equals, apart from `pendingSnapshot`'s changes.
                  type: object
                  properties:
                    id:
                      description: Iceberg's snapshot id, or Delta's version. Absent before the first commit.
                      type: string
                    commitTime:
                      description: When it was committed.
                      type: string
                pendingSnapshot:
                  description: The snapshot that is being loaded, or that could not be.
                  type: object
                  properties:
                    id:
                      description: Iceberg's snapshot id, or Delta's version. Absent before the first commit.
                      type: string
                    commitTime:
                      description: When it was committed.
                      type: string
                lastSuccessTime:
                  description: When a run last ended with every file read.
                  type: string
                nextRunTime:
                  description: When the schedule next starts a run.
                  type: string
              default:
                observedGeneration: -1
