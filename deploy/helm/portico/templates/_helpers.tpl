{{- define "portico.name" -}}
{{- contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) }}
{{- end }}

{{- define "portico.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "portico.metadata" -}}
name: {{ include "portico.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "portico.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "portico.scheme" -}}
{{- empty .Values.tls.secret | ternary "http" "https" }}
{{- end }}
