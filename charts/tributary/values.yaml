# The image of the operator and of its workers. Build it from the Dockerfile and push it to your own registry.
image:
  repository: tributary
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets, which must also exist in every namespace that has syncs.
  pullSecrets: []

# Keys the stored state and the ownership of indices. Give each Kubernetes cluster that shares an
# Elasticsearch cluster its own name, and keep the name when you rebuild one.
installation: default

# The only namespaces that the operator serves and has rights in. They must exist. Empty means the whole cluster.
watchNamespaces: []

# One replica leads; the others stand by.
replicas: 2

# Lets a drain evict one replica at a time. It is left out when there is only one.
disruptionBudget:
  enabled: true

# How often every resource is looked at again when nothing changes.
resync: 30s

crds:
  install: true

# ClusterRoles for an administrator, an author and a viewer, which you bind in each namespace.
userRoles:
  install: true
  # Adds them to Kubernetes' own admin, edit and view roles, and so to everyone who already holds one of those.
  aggregate: false

# Closes the operator's and the workers' ports to all but the peers below, which are written as in a NetworkPolicy.
networkPolicy:
  enabled: false
  # Who may read the operator's metrics.
  scrapers: []
  # Who may send to HTTP and Fluentd sources. By default, the pods of the same namespace.
  senders:
    - podSelector: {}
  # The namespaces whose workers get a policy. Defaults to watchNamespaces.
  workerNamespaces: []

# Where workers may send the tokens of a Connection's workloadIdentity. No Connection can change this.
workloadIdentity:
  # In place of the STS of the bucket's region, such as a private endpoint or MinIO's.
  stsEndpoint: ""
  # In place of https://login.microsoftonline.com, for a sovereign cloud.
  azureAuthorityHost: ""
  # Host names besides Azure's own that may be sent an Entra token.
  azureBlobHosts: []
  # PEM certificates to trust for the first two, in place of the system's.
  ca: ""

monitoring:
  # These two need the Prometheus Operator's CRDs.
  podMonitor: false
  prometheusRule: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # Added to all three, for your Prometheus to select them by.
  labels: {}

# The operator's pods. A sync's own are set in its spec.worker.
resources:
  requests: { cpu: 50m, memory: 192Mi }
  # 2,000 resources take about a third of this.
  limits: { memory: 1Gi }
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
podAnnotations: {}
