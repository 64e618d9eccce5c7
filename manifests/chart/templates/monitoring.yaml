{{- $labels := merge (include "banister.labels" . | fromYaml) .Values.monitoring.labels }}
{{- $ports := dict "webhook" "webhook-metrics" }}
{{- if .Values.controller.enabled }}
  {{- $_ := set $ports "controller" "ctrl-metrics" }}
{{- end }}
apiVersion: v1
kind: Service
metadata:
  {{- include "banister.metadata" (list . "banister-metrics") | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: banister
  ports:
    {{- range $server, $port := $ports }}
    - {name: {{ $port }}, port: {{ (get $.Values $server).metricsPort }}, targetPort: {{ $port }}}
    {{- end }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: banister
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: banister
  endpoints:
    {{- /* The alerts and the dashboard select by job, since a Karpenter beside Banister uses the same metric names. */}}
    {{- range $server, $port := $ports }}
    - port: {{ $port }}
      path: /metrics
      relabelings:
        - {action: replace, targetLabel: job, replacement: banister-{{ $server }}}
    {{- end }}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: banister
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- toYaml $labels | nindent 4 }}
spec:
  groups:
    {{- range (.Files.Get "monitoring/alerts.yaml" | fromYaml).groups }}
    {{- if hasKey $ports (trimPrefix "banister-" .name) }}
    {{- list . | toYaml | nindent 4 }}
    {{- end }}
    {{- end }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: banister-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (dict) $labels (dict "grafana_dashboard" "1") | toYaml | nindent 4 }}
data:
  banister.json: {{ .Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
