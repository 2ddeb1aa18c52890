# Generated from src/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: connections.tributary.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: tributary.dev
  scope: Namespaced
  names:
    kind: Connection
    plural: connections
    singular: connection
    shortNames:
      - conn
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
        - name: Type
          type: string
          jsonPath: .status.type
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
          description: One endpoint, with its credentials and TLS settings.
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
                elasticsearch:
                  type: object
                  properties:
                    url:
                      description: The cluster's URL.
                      type: string
                      maxLength: 2048
                      pattern: ^https?:\/\/[^\s/?#@]+(\/[^\s?#@]*)?$
                    urls:
                      description: Several URLs of one cluster, tried in turn.
                      minItems: 1
                      maxItems: 32
                      type: array
                      items:
                        type: string
                        maxLength: 2048
                        pattern: ^https?:\/\/[^\s/?#@]+(\/[^\s?#@]*)?$
                    username:
                      description: The user for basic authentication.
                      type: string
                      minLength: 1
                      maxLength: 256
                    password:
                      description: That user's password.
                      type: object
                      properties:
                        secretKeyRef:
                          type: object
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              description: The Secret's name.
                            key:
                              type: string
                              maxLength: 253
                              pattern: ^\.?[-\w][-\w.]*$
                              description: The key within it.
                          required:
                            - name
                            - key
                          description: A key of a Secret in this Connection's namespace.
                      required:
                        - secretKeyRef
                    apiKey:
                      description: An API key, encoded or as `id:key`.
                      type: object
                      properties:
                        secretKeyRef:
                          type: object
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              description: The Secret's name.
                            key:
                              type: string
                              maxLength: 253
                              pattern: ^\.?[-\w][-\w.]*$
                              description: The key within it.
                          required:
                            - name
                            - key
                          description: A key of a Secret in this Connection's namespace.
                      required:
                        - secretKeyRef
                    tls:
                      type: object
                      properties:
                        ca:
                          description: PEM certificates to trust, in place of the system's.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                        cert:
                          description: The client certificate, in PEM.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                        key:
                          description: The client certificate's private key, in PEM.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                      x-kubernetes-validations:
                        - rule: has(self.cert) == has(self.key)
                          message: set cert and key together
                      description: Certificates for TLS.
                  x-kubernetes-validations:
                    - rule: "(has(self.url) ? 1 : 0) + (has(self.urls) ? 1 : 0) == 1"
                      message: set exactly one of url, urls
                    - rule: has(self.username) == has(self.password)
                      message: set username and password together
                    - rule: "(has(self.password) ? 1 : 0) + (has(self.apiKey) ? 1 : 0) <= 1"
                      message: set at most one of password, apiKey
                  description: An Elasticsearch or OpenSearch cluster.
                hdfs:
                  type: object
                  properties:
                    namenodes:
                      minItems: 1
                      maxItems: 8
                      type: array
                      items:
                        type: string
                        maxLength: 2048
                        pattern: ^https?:\/\/[^\s/?#@]+(\/[^\s?#@]*)?$
                      description: The URL of each NameNode, of HttpFS or of a gateway; an active one is found.
                    user:
                      description: The Hadoop user, on a cluster that takes one's word for it.
                      type: string
                      minLength: 1
                      maxLength: 256
                    kerberos:
                      description: Logs in with Kerberos.
                      type: object
                      properties:
                        principal:
                          type: string
                          maxLength: 256
                          pattern: ^[^@\s]+@[^@\s]+$
                          description: Whom to log in as.
                        keytab:
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                          description: That principal's keytab.
                        kdcs:
                          minItems: 1
                          maxItems: 8
                          type: array
                          items:
                            type: string
                            maxLength: 300
                            pattern: ^(\[[0-9a-fA-F:.]+\]|[-\w.]+)(:[0-9]{1,5})?$
                          description: The realm's KDCs, tried in turn.
                        servicePrincipal:
                          description: The servers' principal. The default is `HTTP/_HOST`.
                          type: string
                          minLength: 1
                          maxLength: 256
                      required:
                        - principal
                        - keytab
                        - kdcs
                    username:
                      description: The user for a gateway's basic authentication.
                      type: string
                      minLength: 1
                      maxLength: 256
                    password:
                      description: That user's password.
                      type: object
                      properties:
                        secretKeyRef:
                          type: object
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              description: The Secret's name.
                            key:
                              type: string
                              maxLength: 253
                              pattern: ^\.?[-\w][-\w.]*$
                              description: The key within it.
                          required:
                            - name
                            - key
                          description: A key of a Secret in this Connection's namespace.
                      required:
                        - secretKeyRef
                    tls:
                      type: object
                      properties:
                        ca:
                          description: PEM certificates to trust, in place of the system's.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                        cert:
                          description: The client certificate, in PEM.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                        key:
                          description: The client certificate's private key, in PEM.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                      x-kubernetes-validations:
                        - rule: has(self.cert) == has(self.key)
                          message: set cert and key together
                      description: Certificates for TLS.
                  required:
                    - namenodes
                  x-kubernetes-validations:
                    - rule: has(self.username) == has(self.password)
                      message: set username and password together
                    - rule: "(has(self.kerberos) ? 1 : 0) + (has(self.password) ? 1 : 0) <= 1"
                      message: set at most one of kerberos, password
                  description: An HDFS cluster, reached through WebHDFS.
                hive:
                  type: object
                  properties:
                    uris:
                      minItems: 1
                      maxItems: 8
                      type: array
                      items:
                        type: string
                        maxLength: 300
                        pattern: ^thrift:\/\/(\[[0-9a-fA-F:.]+\]|[-\w.]+)(:[0-9]{1,5})?\/?$
                      description: As in `hive.metastore.uris`; tried in turn.
                    user:
                      description: The Hadoop user that the metastore acts as. The default is `tributary`.
                      type: string
                      minLength: 1
                      maxLength: 256
                    tls:
                      description: Turns TLS on.
                      type: object
                      properties:
                        ca:
                          description: PEM certificates to trust, in place of the system's.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                        cert:
                          description: The client certificate, in PEM.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                        key:
                          description: The client certificate's private key, in PEM.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                      x-kubernetes-validations:
                        - rule: has(self.cert) == has(self.key)
                          message: set cert and key together
                  required:
                    - uris
                  description: A Hive metastore.
                jdbc:
                  type: object
                  properties:
                    url:
                      type: string
                      minLength: 1
                      maxLength: 2048
                      description: A jdbc:postgresql://, jdbc:mysql:// or jdbc:mariadb:// URL.
                    username:
                      description: The user, unless the URL names one.
                      type: string
                      minLength: 1
                      maxLength: 256
                    password:
                      description: That user's password.
                      type: object
                      properties:
                        secretKeyRef:
                          type: object
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              description: The Secret's name.
                            key:
                              type: string
                              maxLength: 253
                              pattern: ^\.?[-\w][-\w.]*$
                              description: The key within it.
                          required:
                            - name
                            - key
                          description: A key of a Secret in this Connection's namespace.
                      required:
                        - secretKeyRef
                    tls:
                      type: object
                      properties:
                        ca:
                          description: PEM certificates to trust, in place of the system's.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                        cert:
                          description: The client certificate, in PEM.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                        key:
                          description: The client certificate's private key, in PEM.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                      x-kubernetes-validations:
                        - rule: has(self.cert) == has(self.key)
                          message: set cert and key together
                      description: Certificates for TLS.
                  required:
                    - url
                  x-kubernetes-validations:
                    - rule: "!self.url.lowerAscii().matches('(password|pwd)[0-9]*=|//[^/?]*@|:[^/?]*/[^/?]*@')"
                      message: take the login out of url, and set username and password
                  description: A PostgreSQL, MySQL or MariaDB database.
                kafka:
                  type: object
                  properties:
                    brokers:
                      minItems: 1
                      maxItems: 32
                      type: array
                      items:
                        type: string
                        maxLength: 300
                        pattern: ^(\[[0-9a-fA-F:.]+\]|[^\s:/,@]+):[0-9]{1,5}$
                      description: Brokers to discover the cluster from, as `host:port`.
                    sasl:
                      description: The login, if the brokers want one.
                      type: object
                      properties:
                        mechanism:
                          type: string
                          enum:
                            - PLAIN
                            - SCRAM-SHA-256
                            - SCRAM-SHA-512
                          description: How to log in.
                        username:
                          type: string
                          minLength: 1
                          maxLength: 256
                          description: The user to log in as.
                        password:
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                          description: That user's password.
                      required:
                        - mechanism
                        - username
                        - password
                    tls:
                      description: Turns TLS on. Leave it empty, as `{}`, to trust the system's certificates.
                      type: object
                      properties:
                        ca:
                          description: PEM certificates to trust, in place of the system's.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                        cert:
                          description: The client certificate, in PEM.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                        key:
                          description: The client certificate's private key, in PEM.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                      x-kubernetes-validations:
                        - rule: has(self.cert) == has(self.key)
                          message: set cert and key together
                  required:
                    - brokers
                  description: A Kafka cluster.
                schemaRegistry:
                  type: object
                  properties:
                    url:
                      type: string
                      maxLength: 2048
                      pattern: ^https?:\/\/[^\s/?#@]+(\/[^\s?#@]*)?$
                      description: The registry's URL.
                    username:
                      description: The user to log in as.
                      type: string
                      minLength: 1
                      maxLength: 256
                    password:
                      description: That user's password.
                      type: object
                      properties:
                        secretKeyRef:
                          type: object
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              description: The Secret's name.
                            key:
                              type: string
                              maxLength: 253
                              pattern: ^\.?[-\w][-\w.]*$
                              description: The key within it.
                          required:
                            - name
                            - key
                          description: A key of a Secret in this Connection's namespace.
                      required:
                        - secretKeyRef
                    tls:
                      type: object
                      properties:
                        ca:
                          description: PEM certificates to trust, in place of the system's.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                        cert:
                          description: The client certificate, in PEM.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                        key:
                          description: The client certificate's private key, in PEM.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                      x-kubernetes-validations:
                        - rule: has(self.cert) == has(self.key)
                          message: set cert and key together
                      description: Certificates for TLS.
                  required:
                    - url
                  x-kubernetes-validations:
                    - rule: has(self.username) == has(self.password)
                      message: set username and password together
                  description: A schema registry with Confluent's API.
                amqp:
                  type: object
                  properties:
                    url:
                      type: string
                      maxLength: 2048
                      pattern: ^amqps?:\/\/[^\s/?#@]+(\/[^\s/?#@]*)?$
                      description: The broker, with the virtual host as its path.
                    username:
                      description: The user to log in as.
                      type: string
                      minLength: 1
                      maxLength: 256
                    password:
                      description: That user's password.
                      type: object
                      properties:
                        secretKeyRef:
                          type: object
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              description: The Secret's name.
                            key:
                              type: string
                              maxLength: 253
                              pattern: ^\.?[-\w][-\w.]*$
                              description: The key within it.
                          required:
                            - name
                            - key
                          description: A key of a Secret in this Connection's namespace.
                      required:
                        - secretKeyRef
                    tls:
                      type: object
                      properties:
                        ca:
                          description: PEM certificates to trust, in place of the system's.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                        cert:
                          description: The client certificate, in PEM.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                        key:
                          description: The client certificate's private key, in PEM.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                      x-kubernetes-validations:
                        - rule: has(self.cert) == has(self.key)
                          message: set cert and key together
                      description: Certificates for TLS.
                  required:
                    - url
                  x-kubernetes-validations:
                    - rule: has(self.username) == has(self.password)
                      message: set username and password together
                  description: A RabbitMQ broker.
                http:
                  type: object
                  properties:
                    url:
                      type: string
                      maxLength: 2048
                      pattern: ^https?:\/\/[^\s/?#@]+(\/[^\s?#@]*)?$
                      description: The URL. A sync may add a path below it.
                    secretPath:
                      description: The rest of a URL that is itself a secret, as a chat webhook's is.
                      type: object
                      properties:
                        secretKeyRef:
                          type: object
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              description: The Secret's name.
                            key:
                              type: string
                              maxLength: 253
                              pattern: ^\.?[-\w][-\w.]*$
                              description: The key within it.
                          required:
                            - name
                            - key
                          description: A key of a Secret in this Connection's namespace.
                      required:
                        - secretKeyRef
                    token:
                      description: "Sent as `Authorization: Bearer`, or alone in `tokenHeader`."
                      type: object
                      properties:
                        secretKeyRef:
                          type: object
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              description: The Secret's name.
                            key:
                              type: string
                              maxLength: 253
                              pattern: ^\.?[-\w][-\w.]*$
                              description: The key within it.
                          required:
                            - name
                            - key
                          description: A key of a Secret in this Connection's namespace.
                      required:
                        - secretKeyRef
                    tokenHeader:
                      description: A header such as X-Api-Key.
                      type: string
                      maxLength: 64
                      pattern: ^[-A-Za-z0-9_]+$
                    username:
                      description: The user to log in as.
                      type: string
                      minLength: 1
                      maxLength: 256
                    password:
                      description: That user's password.
                      type: object
                      properties:
                        secretKeyRef:
                          type: object
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              description: The Secret's name.
                            key:
                              type: string
                              maxLength: 253
                              pattern: ^\.?[-\w][-\w.]*$
                              description: The key within it.
                          required:
                            - name
                            - key
                          description: A key of a Secret in this Connection's namespace.
                      required:
                        - secretKeyRef
                    tls:
                      type: object
                      properties:
                        ca:
                          description: PEM certificates to trust, in place of the system's.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                        cert:
                          description: The client certificate, in PEM.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                        key:
                          description: The client certificate's private key, in PEM.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                      x-kubernetes-validations:
                        - rule: has(self.cert) == has(self.key)
                          message: set cert and key together
                      description: Certificates for TLS.
                  required:
                    - url
                  x-kubernetes-validations:
                    - rule: has(self.username) == has(self.password)
                      message: set username and password together
                    - rule: "(has(self.password) ? 1 : 0) + (has(self.token) ? 1 : 0) <= 1"
                      message: set at most one of password, token
                  description: A feed, a web API or a webhook.
                smtp:
                  type: object
                  properties:
                    host:
                      type: string
                      maxLength: 253
                      pattern: ^[^\s/@]+$
                      description: The server's name.
                    port:
                      default: 587
                      description: Its port.
                      type: integer
                      minimum: 1
                      maximum: 65535
                    security:
                      description: The default is TLS on port 465, and otherwise StartTLS.
                      type: string
                      enum:
                        - StartTLS
                        - TLS
                        - None
                    from:
                      type: string
                      maxLength: 254
                      pattern: ^[^\s@<>(),;:"]+@[^\s@<>(),;:"]+$
                      description: The sender of every mail.
                    username:
                      description: The user to log in as.
                      type: string
                      minLength: 1
                      maxLength: 256
                    password:
                      description: That user's password.
                      type: object
                      properties:
                        secretKeyRef:
                          type: object
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              description: The Secret's name.
                            key:
                              type: string
                              maxLength: 253
                              pattern: ^\.?[-\w][-\w.]*$
                              description: The key within it.
                          required:
                            - name
                            - key
                          description: A key of a Secret in this Connection's namespace.
                      required:
                        - secretKeyRef
                    tls:
                      type: object
                      properties:
                        ca:
                          description: PEM certificates to trust, in place of the system's.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                        cert:
                          description: The client certificate, in PEM.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                        key:
                          description: The client certificate's private key, in PEM.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                      x-kubernetes-validations:
                        - rule: has(self.cert) == has(self.key)
                          message: set cert and key together
                      description: Certificates for TLS.
                  required:
                    - host
                    - from
                  x-kubernetes-validations:
                    - rule: has(self.username) == has(self.password)
                      message: set username and password together
                  description: A mail server.
                listener:
                  type: object
                  properties:
                    token:
                      description: The bearer token of HTTP senders, or the shared key of Fluentd's.
                      type: object
                      properties:
                        secretKeyRef:
                          type: object
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              description: The Secret's name.
                            key:
                              type: string
                              maxLength: 253
                              pattern: ^\.?[-\w][-\w.]*$
                              description: The key within it.
                          required:
                            - name
                            - key
                          description: A key of a Secret in this Connection's namespace.
                      required:
                        - secretKeyRef
                    tls:
                      description: "`cert` and `key` are the listener's own. With `ca`, senders need a certificate from it."
                      type: object
                      properties:
                        ca:
                          description: PEM certificates to trust, in place of the system's.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                        cert:
                          description: The client certificate, in PEM.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                        key:
                          description: The client certificate's private key, in PEM.
                          type: object
                          properties:
                            secretKeyRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: The Secret's name.
                                key:
                                  type: string
                                  maxLength: 253
                                  pattern: ^\.?[-\w][-\w.]*$
                                  description: The key within it.
                              required:
                                - name
                                - key
                              description: A key of a Secret in this Connection's namespace.
                          required:
                            - secretKeyRef
                      x-kubernetes-validations:
                        - rule: has(self.cert) == has(self.key)
                          message: set cert and key together
                  description: What those who send to a StreamIngest must present.
                folder:
                  type: object
                  properties:
                    path:
                      type: string
                      minLength: 1
                      maxLength: 4096
                      description: The folder, absolute or relative to the working directory. A sync's `path` starts at it, as `/`.
                  required:
                    - path
                  description: A folder on the machine of `tributary run`. The operator refuses it.
                hashKey:
                  type: object
                  properties:
                    key:
                      type: object
                      properties:
                        secretKeyRef:
                          type: object
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              description: The Secret's name.
                            key:
                              type: string
                              maxLength: 253
                              pattern: ^\.?[-\w][-\w.]*$
                              description: The key within it.
                          required:
                            - name
                            - key
                          description: A key of a Secret in this Connection's namespace.
                      required:
                        - secretKeyRef
                      description: The key, as text. Make it long and random.
                  required:
                    - key
                  description: The key of a `hash` transform.
              x-kubernetes-validations:
                - rule: "(has(self.elasticsearch) ? 1 : 0) + (has(self.hdfs) ? 1 : 0) + (has(self.hive) ? 1 : 0) + (has(self.jdbc) ? 1 : 0) + (has(self.kafka) ? 1 : 0) + (has(self.schemaRegistry) ? 1 : 0) + (has(self.amqp) ? 1 : 0) + (has(self.http) ? 1 : 0) + (has(self.smtp) ? 1 : 0) + (has(self.listener) ? 1 : 0) + (has(self.folder) ? 1 : 0) + (has(self.hashKey) ? 1 : 0) == 1"
                  message: set exactly one of elasticsearch, hdfs, hive, jdbc, kafka, schemaRegistry, amqp, http, smtp, listener, folder, hashKey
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
                type:
                  description: Which kind of endpoint this is.
                  type: string
              default:
                observedGeneration: -1
