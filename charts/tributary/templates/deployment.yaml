apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tributary.metadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "tributary.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "tributary.selector" . | nindent 8 }}
    spec:
      serviceAccountName: {{ include "tributary.name" . }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ . | quote }}
        {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      containers:
        - name: operator
          image: {{ include "tributary.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [tributary, operator]
          args:
            - --address=$(POD_IP)
            - --pod-name=$(POD_NAME)
            - --lease-namespace={{ .Release.Namespace }}
            - --lease-name={{ include "tributary.name" . }}
            - --installation={{ .Values.installation }}
            - --resync={{ .Values.resync }}
            - --image={{ include "tributary.image" . }}
            - --image-pull-policy={{ .Values.image.pullPolicy }}
            {{- range .Values.image.pullSecrets }}
            - --image-pull-secret={{ . }}
            {{- end }}
          env:
            - name: POD_IP
              valueFrom: { fieldRef: { fieldPath: status.podIP } }
            - name: POD_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
          ports:
            - { name: health, containerPort: 8080 }
          livenessProbe:
            httpGet: { path: /healthz, port: health }
            initialDelaySeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: health }
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
