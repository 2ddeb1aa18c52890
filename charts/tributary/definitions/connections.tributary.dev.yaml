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
                    compression:
                      description: Gzip compresses large requests and asks for compressed replies, for a slow or metered link.
                      type: string
                      enum:
                        - None
                        - Gzip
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
                          description: The servers' principal. The default is `HTTP/_HOST` for HDFS, and `hive/_HOST` for a metastore.
                          type: string
                          minLength: 1
                          maxLength: 256
                        trustPath:
                          description: "If the servers are in another realm: the realms on the way there, in order, ending with theirs."
                          minItems: 1
                          maxItems: 8
                          type: array
                          items:
                            type: object
                            properties:
                              realm:
                                type: string
                                maxLength: 255
                                pattern: ^[-\w.]+$
                                description: A realm that trusts the one before it.
                              kdcs:
                                minItems: 1
                                maxItems: 8
                                type: array
                                items:
                                  type: string
                                  maxLength: 300
                                  pattern: ^(\[[0-9a-fA-F:.]+\]|[-\w.]+)(:[0-9]{1,5})?$
                                description: The realm's KDCs, tried in turn.
                            required:
                              - realm
                              - kdcs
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
                s3:
                  type: object
                  properties:
                    bucket:
                      type: string
                      maxLength: 255
                      pattern: ^[A-Za-z0-9][\w.-]+[A-Za-z0-9]$
                      description: The bucket. A sync's `path` starts at its top, as `/`.
                    region:
                      default: us-east-1
                      description: The bucket's region.
                      type: string
                      maxLength: 40
                      pattern: ^[A-Za-z0-9]+(-[A-Za-z0-9]+)*$
                    endpoint:
                      description: The URL of a store other than AWS's own, without the bucket.
                      type: string
                      maxLength: 2048
                      pattern: ^https?:\/\/[^\s/?#@]+(\/[^\s?#@]*)?$
                    addressing:
                      description: Whether the bucket is in a URL's path or host name. By default `Path` if there is an `endpoint`.
                      type: string
                      enum:
                        - Path
                        - VirtualHosted
                    accessKeyId:
                      description: The access key's id. With no credentials, requests are anonymous.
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
                    secretAccessKey:
                      description: The access key's secret.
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
                    sessionToken:
                      description: The session token of a temporary key.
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
                    workloadIdentity:
                      description: Assumes a role with the token of the namespace's service account `tributary-worker`.
                      type: object
                      properties:
                        roleArn:
                          type: string
                          maxLength: 2048
                          pattern: ^arn:[!-~]+$
                          description: The role to assume.
                      required:
                        - roleArn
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
                    - bucket
                  x-kubernetes-validations:
                    - rule: has(self.accessKeyId) == has(self.secretAccessKey)
                      message: set accessKeyId and secretAccessKey together
                    - rule: "(has(self.accessKeyId) ? 1 : 0) + (has(self.workloadIdentity) ? 1 : 0) <= 1"
                      message: set at most one of accessKeyId, workloadIdentity
                    - rule: "!has(self.sessionToken) || has(self.accessKeyId)"
                      message: sessionToken needs accessKeyId and secretAccessKey
                  description: A bucket of S3, or of a store with its interface.
                azureBlob:
                  type: object
                  properties:
                    account:
                      type: string
                      pattern: ^[a-z0-9]{3,24}$
                      description: The storage account.
                    container:
                      type: string
                      pattern: ^[$a-z0-9][-a-z0-9]{2,62}$
                      description: The container, which Data Lake Storage calls a file system. A sync's `path` starts at its top, as `/`.
                    endpoint:
                      description: The URL of the account's Blob service. By default `https://ACCOUNT.blob.core.windows.net`.
                      type: string
                      maxLength: 2048
                      pattern: ^https?:\/\/[^\s/?#@]+(\/[^\s?#@]*)?$
                    accountKey:
                      description: A key of the account. With no credentials, requests are anonymous.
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
                    sasToken:
                      description: A shared access signature, as the query of its URL.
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
                    workloadIdentity:
                      description: Signs in to Entra with the token of the namespace's service account `tributary-worker`.
                      type: object
                      properties:
                        tenantId:
                          type: string
                          pattern: ^[A-Za-z0-9][-A-Za-z0-9.]{0,252}$
                          description: The Entra tenant.
                        clientId:
                          type: string
                          pattern: ^[-A-Za-z0-9]{1,64}$
                          description: The application or managed identity.
                      required:
                        - tenantId
                        - clientId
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
                    - account
                    - container
                  x-kubernetes-validations:
                    - rule: "(has(self.accountKey) ? 1 : 0) + (has(self.sasToken) ? 1 : 0) + (has(self.workloadIdentity) ? 1 : 0) <= 1"
                      message: set at most one of accountKey, sasToken, workloadIdentity
                  description: A container of Azure Blob Storage or Data Lake Storage.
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
                      description: The Hadoop user that the metastore acts as, without `kerberos`. The default is `tributary`.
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
                          description: The servers' principal. The default is `HTTP/_HOST` for HDFS, and `hive/_HOST` for a metastore.
                          type: string
                          minLength: 1
                          maxLength: 256
                        trustPath:
                          description: "If the servers are in another realm: the realms on the way there, in order, ending with theirs."
                          minItems: 1
                          maxItems: 8
                          type: array
                          items:
                            type: object
                            properties:
                              realm:
                                type: string
                                maxLength: 255
                                pattern: ^[-\w.]+$
                                description: A realm that trusts the one before it.
                              kdcs:
                                minItems: 1
                                maxItems: 8
                                type: array
                                items:
                                  type: string
                                  maxLength: 300
                                  pattern: ^(\[[0-9a-fA-F:.]+\]|[-\w.]+)(:[0-9]{1,5})?$
                                description: The realm's KDCs, tried in turn.
                            required:
                              - realm
                              - kdcs
                      required:
                        - principal
                        - keytab
                        - kdcs
                    protection:
                      description: With `kerberos`, the least `hadoop.rpc.protection` to accept. The strongest on offer is used.
                      type: string
                      enum:
                        - authentication
                        - integrity
                        - privacy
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
                icebergRest:
                  type: object
                  properties:
                    url:
                      type: string
                      maxLength: 2048
                      pattern: ^https?:\/\/[^\s/?#@]+(\/[^\s?#@]*)?$
                      description: The catalog's URL, up to but without `/v1`.
                    warehouse:
                      description: The warehouse, in a catalog that has several.
                      type: string
                      minLength: 1
                      maxLength: 1024
                    prefix:
                      description: What follows `/v1/` in each path, for a catalog that does not say so itself.
                      type: string
                      maxLength: 1024
                      pattern: ^[^\s?#\\]+$
                    token:
                      description: "Sent as `Authorization: Bearer`."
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
                    oauth2:
                      description: Gets tokens with OAuth2's client credentials flow.
                      type: object
                      properties:
                        clientId:
                          type: string
                          minLength: 1
                          maxLength: 256
                          description: The client's id.
                        clientSecret:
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
                          description: The client's secret.
                        tokenUrl:
                          description: The token endpoint. By default, the catalog's own `/v1/oauth/tokens`.
                          type: string
                          maxLength: 2048
                          pattern: ^https?:\/\/[^\s/?#@]+(\/[^\s?#@]*)?$
                        scope:
                          description: The scope to ask for. By default, `catalog`.
                          type: string
                          minLength: 1
                          maxLength: 1024
                      required:
                        - clientId
                        - clientSecret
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
                    - rule: "(has(self.token) ? 1 : 0) + (has(self.oauth2) ? 1 : 0) <= 1"
                      message: set at most one of token, oauth2
                  description: A catalog of Iceberg tables with the REST API.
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
                - rule: "(has(self.elasticsearch) ? 1 : 0) + (has(self.hdfs) ? 1 : 0) + (has(self.s3) ? 1 : 0) + (has(self.azureBlob) ? 1 : 0) + (has(self.hive) ? 1 : 0) + (has(self.icebergRest) ? 1 : 0) + (has(self.jdbc) ? 1 : 0) + (has(self.kafka) ? 1 : 0) + (has(self.schemaRegistry) ? 1 : 0) + (has(self.amqp) ? 1 : 0) + (has(self.http) ? 1 : 0) + (has(self.smtp) ? 1 : 0) + (has(self.listener) ? 1 : 0) + (has(self.folder) ? 1 : 0) + (has(self.hashKey) ? 1 : 0) == 1"
                  message: set exactly one of elasticsearch, hdfs, s3, azureBlob, hive, icebergRest, jdbc, kafka, schemaRegistry, amqp, http, smtp, listener, folder, hashKey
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
