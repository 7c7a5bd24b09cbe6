{{- if not (or .Values.models.volume .Values.models.sources) }}
{{- fail "there is nothing to serve: set models.volume, as in --set models.volume.persistentVolumeClaim.claimName=NAME, or models.sources" }}
{{- end }}
{{- if and .Values.tls.clientCaSecret (not .Values.tls.secret) }}
{{- fail "tls.clientCaSecret needs the server's own certificate too: set tls.secret" }}
{{- end }}
{{- $repository := required "set image.repository to the image that you built from Portico's Dockerfile" .Values.image.repository }}
{{- /* A variable may be named only once, so the user's HOME replaces ours. */}}
{{- $env := list (dict "name" "HOME" "value" "/tmp") }}
{{- range .Values.env }}{{ if eq .name "HOME" }}{{ $env = list }}{{ end }}{{ end }}
{{- $env = concat $env .Values.env }}
{{- $scheme := include "portico.scheme" . }}
{{- $scraping := dict "prometheus.io/scrape" "true" "prometheus.io/port" "8000" "prometheus.io/scheme" $scheme -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "portico.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels:
      {{- include "portico.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "portico.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict) .Values.podAnnotations $scraping | toYaml | nindent 8 }}
    spec:
      # A Service called portico would set variables that Portico reads as flags.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: {{ add .Values.drain.delaySeconds .Values.drain.timeoutSeconds 5 }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key, $value := pick .Values "affinity" "imagePullSecrets" "nodeSelector" "serviceAccountName" "tolerations" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "portico.selector" . | nindent 14 }}
      containers:
        - name: portico
          image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            {{- .Values.models.sources | default (list "/models") | toYaml | nindent 12 }}
            - --port=8000
            - --health-port=8001
            - --drain-delay={{ .Values.drain.delaySeconds }}s
            - --drain-timeout={{ .Values.drain.timeoutSeconds }}s
            {{- if .Values.tls.secret }}
            - --tls-cert=/etc/portico/tls/tls.crt
            - --tls-key=/etc/portico/tls/tls.key
            {{- end }}
            {{- if .Values.tls.clientCaSecret }}
            - --tls-client-ca=/etc/portico/client-ca/ca.crt
            {{- end }}
            {{- if .Values.apiKeys.secret }}
            - --api-keys-file=/etc/portico/api-keys/keys
            {{- end }}
            {{- range .Values.args }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- toYaml $env | nindent 12 }}
          ports:
            - {name: api, containerPort: 8000}
            - {name: health, containerPort: 8001}
          # Both routes answer while models load and under overload, and need no key or certificate on this port.
          livenessProbe:
            httpGet: {path: /v2/health/live, port: health}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /v2/health/ready, port: health}
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # Secrets are mounted as folders, since a subPath would never see them change.
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: cache, mountPath: /cache}
            {{- if .Values.models.volume }}
            - {name: models, mountPath: /models, readOnly: true}
            {{- end }}
            {{- if .Values.tls.secret }}
            - {name: tls, mountPath: /etc/portico/tls, readOnly: true}
            {{- end }}
            {{- if .Values.tls.clientCaSecret }}
            - {name: client-ca, mountPath: /etc/portico/client-ca, readOnly: true}
            {{- end }}
            {{- if .Values.apiKeys.secret }}
            - {name: api-keys, mountPath: /etc/portico/api-keys, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        # Where the image keeps what it pulls.
        - {name: cache, emptyDir: {}}
        {{- with .Values.models.volume }}
        - name: models
          {{- toYaml . | nindent 10 }}
        {{- end }}
        {{- with .Values.tls.secret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with .Values.tls.clientCaSecret }}
        - {name: client-ca, secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}}
        {{- end }}
        {{- with .Values.apiKeys.secret }}
        - {name: api-keys, secret: {secretName: {{ quote . }}}}
        {{- end }}
