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

# One replica leads; the others stand by.
replicas: 1

# How often every resource is looked at again when nothing changes.
resync: 30s

crds:
  install: true

resources:
  requests: { cpu: 50m, memory: 192Mi }
nodeSelector: {}
tolerations: []
affinity: {}
