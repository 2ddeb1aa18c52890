apiVersion: v2
name: tributary
description: A Kubernetes operator that keeps Elasticsearch in step with your data
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
