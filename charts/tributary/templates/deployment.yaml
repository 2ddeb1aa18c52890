apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tributary.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "tributary.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "tributary.selector" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "tributary.name" . }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ . | quote }}
        {{- end }}
      {{- end }}
      # The user is the image's, or on OpenShift one from the namespace's range.
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      {{- range $field := list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with index $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      # A preference, so that a cluster of one node still runs every replica.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "tributary.selector" . | nindent 14 }}
      containers:
        - name: operator
          image: {{ include "tributary.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [tributary, operator]
          args:
            - --address=$(POD_IP)
            - --pod-name=$(POD_NAME)
            - --lease-namespace=$(POD_NAMESPACE)
            - --lease-name={{ include "tributary.name" . }}
            - --installation={{ .Values.installation }}
            - --resync={{ .Values.resync }}
            - --image=$(WORKER_IMAGE)
            - --image-pull-policy={{ .Values.image.pullPolicy }}
            {{- range .Values.image.pullSecrets }}
            - --image-pull-secret={{ . }}
            {{- end }}
            {{- range .Values.watchNamespaces }}
            - --namespace={{ . }}
            {{- end }}
          env:
            - name: POD_IP
              valueFrom: { fieldRef: { fieldPath: status.podIP } }
            - name: POD_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - name: POD_NAMESPACE
              valueFrom: { fieldRef: { fieldPath: metadata.namespace } }
            - name: WORKER_IMAGE
              value: {{ include "tributary.image" . | quote }}
            {{- with .Values.workloadIdentity }}
            {{- $settings := dict "AWS_ENDPOINT_URL_STS" .stsEndpoint "AZURE_AUTHORITY_HOST" .azureAuthorityHost "TRIBUTARY_AZURE_BLOB_HOSTS" (join "," .azureBlobHosts) "TRIBUTARY_TOKEN_SERVER_CA" .ca }}
            {{- range $name, $value := $settings }}
            {{- if $value }}
            - { name: {{ $name }}, value: {{ toJson $value }} }
            {{- end }}
            {{- end }}
            {{- end }}
          ports:
            - { name: health, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /healthz, port: health }
            initialDelaySeconds: 2
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: health }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: health }
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
