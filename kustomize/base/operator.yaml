# Generated from charts/tributary by `make generate`.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tributary
  namespace: tributary-system
  labels:
    app.kubernetes.io/name: tributary
    app.kubernetes.io/instance: tributary
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: 0.1.0
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: tributary
      app.kubernetes.io/instance: tributary
      app.kubernetes.io/component: operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tributary
        app.kubernetes.io/instance: tributary
        app.kubernetes.io/component: operator
    spec:
      serviceAccountName: tributary
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys:
            - pod-template-hash
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: tributary
              app.kubernetes.io/instance: tributary
              app.kubernetes.io/component: operator
      containers:
        - name: operator
          image: tributary:0.1.0
          imagePullPolicy: IfNotPresent
          command:
            - tributary
            - operator
          args:
            - --address=$(POD_IP)
            - --pod-name=$(POD_NAME)
            - --lease-namespace=$(POD_NAMESPACE)
            - --lease-name=tributary
            - --installation=default
            - --resync=30s
            - --image=$(WORKER_IMAGE)
            - --image-pull-policy=IfNotPresent
          env:
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: WORKER_IMAGE
              value: tributary:0.1.0
          ports:
            - name: health
              containerPort: 8080
          startupProbe:
            httpGet:
              path: /healthz
              port: health
            initialDelaySeconds: 2
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 50m
              memory: 192Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop:
                - ALL
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tributary
  namespace: tributary-system
  labels:
    app.kubernetes.io/name: tributary
    app.kubernetes.io/instance: tributary
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: 0.1.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tributary
      app.kubernetes.io/instance: tributary
      app.kubernetes.io/component: operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tributary
  labels:
    app.kubernetes.io/name: tributary
    app.kubernetes.io/instance: tributary
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: 0.1.0
rules:
  - apiGroups:
      - tributary.dev
    resources:
      - connections
      - esindices
      - hdfstoessyncs
      - estohdfssyncs
      - jdbcsyncs
      - streamingests
    verbs:
      - list
      - watch
  - apiGroups:
      - tributary.dev
    resources:
      - connections/status
      - esindices/status
      - hdfstoessyncs/status
      - estohdfssyncs/status
      - jdbcsyncs/status
      - streamingests/status
    verbs:
      - patch
  - apiGroups:
      - tributary.dev
    resources:
      - esindices
      - jdbcsyncs
    verbs:
      - patch
  - apiGroups:
      - tributary.dev
    resources:
      - esindices/finalizers
      - hdfstoessyncs/finalizers
      - estohdfssyncs/finalizers
      - jdbcsyncs/finalizers
      - streamingests/finalizers
    verbs:
      - update
  - apiGroups:
      - batch
    resources:
      - jobs
    verbs:
      - list
      - watch
      - create
      - patch
      - delete
  - apiGroups:
      - apps
    resources:
      - deployments
    verbs:
      - list
      - watch
      - create
      - patch
      - delete
  - apiGroups:
      - ""
    resources:
      - services
    verbs:
      - get
      - list
      - watch
      - create
      - patch
      - delete
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - get
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tributary-admin
  labels:
    app.kubernetes.io/name: tributary
    app.kubernetes.io/instance: tributary
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: 0.1.0
rules:
  - apiGroups:
      - tributary.dev
    resources:
      - connections
      - esindices
      - hdfstoessyncs
      - estohdfssyncs
      - jdbcsyncs
      - streamingests
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ""
      - events.k8s.io
    resources:
      - events
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - tributary.dev
    resources:
      - esindices
      - hdfstoessyncs
      - estohdfssyncs
      - jdbcsyncs
      - streamingests
    verbs:
      - create
      - update
      - patch
      - delete
      - deletecollection
  - apiGroups:
      - tributary.dev
    resources:
      - streamingests/scale
    verbs:
      - get
      - update
      - patch
  - apiGroups:
      - ""
    resources:
      - pods/log
    verbs:
      - get
  - apiGroups:
      - tributary.dev
    resources:
      - connections
    verbs:
      - create
      - update
      - patch
      - delete
      - deletecollection
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tributary-author
  labels:
    app.kubernetes.io/name: tributary
    app.kubernetes.io/instance: tributary
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: 0.1.0
rules:
  - apiGroups:
      - tributary.dev
    resources:
      - connections
      - esindices
      - hdfstoessyncs
      - estohdfssyncs
      - jdbcsyncs
      - streamingests
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ""
      - events.k8s.io
    resources:
      - events
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - tributary.dev
    resources:
      - esindices
      - hdfstoessyncs
      - estohdfssyncs
      - jdbcsyncs
      - streamingests
    verbs:
      - create
      - update
      - patch
      - delete
      - deletecollection
  - apiGroups:
      - tributary.dev
    resources:
      - streamingests/scale
    verbs:
      - get
      - update
      - patch
  - apiGroups:
      - ""
    resources:
      - pods/log
    verbs:
      - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tributary-viewer
  labels:
    app.kubernetes.io/name: tributary
    app.kubernetes.io/instance: tributary
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: 0.1.0
rules:
  - apiGroups:
      - tributary.dev
    resources:
      - connections
      - esindices
      - hdfstoessyncs
      - estohdfssyncs
      - jdbcsyncs
      - streamingests
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ""
      - events.k8s.io
    resources:
      - events
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - get
      - list
      - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tributary
  labels:
    app.kubernetes.io/name: tributary
    app.kubernetes.io/instance: tributary
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: tributary
subjects:
  - kind: ServiceAccount
    name: tributary
    namespace: tributary-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tributary
  namespace: tributary-system
  labels:
    app.kubernetes.io/name: tributary
    app.kubernetes.io/instance: tributary
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: 0.1.0
rules:
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - get
      - create
      - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tributary
  namespace: tributary-system
  labels:
    app.kubernetes.io/name: tributary
    app.kubernetes.io/instance: tributary
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: tributary
subjects:
  - kind: ServiceAccount
    name: tributary
    namespace: tributary-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tributary
  namespace: tributary-system
  labels:
    app.kubernetes.io/name: tributary
    app.kubernetes.io/instance: tributary
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: 0.1.0
