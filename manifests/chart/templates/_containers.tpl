{{/* A container's memory limit in MiB. Takes its values. */}}
{{- define "banister.limitMi" -}}
{{- $limit := .resources.limits.memory }}
{{- mul (regexFind "^[0-9]+" $limit | atoi) (hasSuffix "Gi" $limit | ternary 1024 1) }}
{{- end }}

{{/* What both containers share. Takes (list $ VALUES_OF_THE_CONTAINER). */}}
{{- define "banister.container" -}}
{{- $root := first . }}
{{- $own := last . }}
{{- $image := $root.Values.image }}
{{- $limitMi := include "banister.limitMi" $own | atoi }}
{{- $version := $image.digest | empty | ternary (print ":" ($image.tag | default $root.Chart.AppVersion)) (print "@" $image.digest) -}}
image: {{ print $image.repository $version | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
resources:
  {{- toYaml $own.resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
env:
  {{- /* The heap fills before the container does, so that Node.js collects garbage or fails by itself. */}}
  {{- /* Node.js 24 would give young objects over 100 MB more, by the size of the machine. */}}
  - {name: NODE_OPTIONS, value: --max-old-space-size={{ div (mul $limitMi 5) 8 }} --max-semi-space-size=16}
  {{- with $own.region }}
  - {name: AWS_REGION, value: {{ quote . }}}
  {{- end }}
  {{- with $own.env }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
args:
{{- end }}

{{/* The flags that end both containers' args. Takes the same. */}}
{{- define "banister.serverArgs" -}}
- --namespace={{ (first .).Release.Namespace }}
{{- /* Both address families: in an IPv6 cluster, a pod has no IPv4 address for probes or the Service. */}}
- "--host=::"
- --metrics-port={{ (last .).metricsPort }}
- --log-level={{ (first .).Values.logLevel }}
{{- with (first .).Values.webhook.excludeNamespaces }}
- --exclude-namespaces={{ join "," . }}
{{- end }}
{{- $settings := (first .).Values.settings | default dict }}
{{- range $flag, $value := dict "reserved-enis" $settings.reservedENIs "vm-memory-overhead-percent" $settings.vmMemoryOverheadPercent }}
{{- if not (or (kindIs "invalid" $value) (eq (toString $value) "")) }}
- --{{ $flag }}={{ $value }}
{{- end }}
{{- end }}
{{- range (last .).extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}

{{- define "banister.webhookContainer" -}}
{{- $webhook := .Values.webhook }}
{{- $tlsSecret := include "banister.mountedTlsSecret" . }}
{{- $client := $webhook.clientCertificate }}
{{- if and $client.names (not $client.caConfigMap) }}
  {{- fail "webhook.clientCertificate.names needs webhook.clientCertificate.caConfigMap" }}
{{- end -}}
- name: webhook
  {{- include "banister.container" (list . $webhook) | nindent 2 }}
    - webhook
    - --port={{ $webhook.port }}
    - --owner-cluster-role=banister-webhook
    - --timeout-seconds={{ $webhook.timeoutSeconds }}
    {{- if not $webhook.policyReports }}
    - --no-policy-reports
    {{- end }}
    {{- if $tlsSecret }}
    - --tls-cert-file=/etc/banister/tls/tls.crt
    - --tls-key-file=/etc/banister/tls/tls.key
    - --tls-ca-file=/etc/banister/tls/ca.crt
    {{- end }}
    {{- if $client.caConfigMap }}
    - --client-ca-file=/etc/banister/client-ca/ca.crt
    {{- end }}
    {{- with $client.names }}
    - {{ print "--client-names=" (join "," .) | quote }}
    {{- end }}
    {{- include "banister.serverArgs" (list . $webhook) | nindent 4 }}
  ports:
    - {name: https, containerPort: {{ $webhook.port }}}
    - {name: webhook-metrics, containerPort: {{ $webhook.metricsPort }}}
  readinessProbe:
    httpGet: {path: /readyz, port: webhook-metrics}
    periodSeconds: 2
    timeoutSeconds: 2
  livenessProbe:
    httpGet: {path: /healthz, port: webhook-metrics}
    initialDelaySeconds: 20
    timeoutSeconds: 5
    failureThreshold: 6
  {{- if or $tlsSecret $client.caConfigMap }}
  volumeMounts:
    {{- if $tlsSecret }}
    - {name: tls, mountPath: /etc/banister/tls, readOnly: true}
    {{- end }}
    {{- if $client.caConfigMap }}
    - {name: client-ca, mountPath: /etc/banister/client-ca, readOnly: true}
    {{- end }}
  {{- end }}
{{- end }}

{{- define "banister.webhookVolumes" -}}
{{- with include "banister.mountedTlsSecret" . }}
- {name: tls, secret: {secretName: {{ quote . }}}}
{{- end }}
{{- with .Values.webhook.clientCertificate.caConfigMap }}
- {name: client-ca, configMap: {name: {{ quote . }}}}
{{- end }}
{{- end }}

{{/*
A pod is Ready only while all its containers are. Beside the webhook, the controller therefore has no readiness
or liveness probe, and a supervisor restarts it inside its container. Its startup probe holds back only a spare pod
of a rollout. On the host's network a rollout has none.
*/}}
{{- define "banister.controllerContainer" -}}
{{- $controller := .Values.controller }}
{{- $clusterName := required "controller.clusterName is required with the controller on" $controller.clusterName }}
{{- $startupPort := $controller.startupPort | default 8082 }}
{{- $holdsRollouts := not (or $controller.separate .Values.hostNetwork) }}
{{- $taken := list .Values.webhook.port .Values.webhook.metricsPort $controller.metricsPort | toStrings }}
{{- if and $holdsRollouts (has (toString $startupPort) $taken) }}
  {{- fail (print "controller.startupPort " $startupPort " is also another port of the pod: set it to a free one") }}
{{- end -}}
- name: controller
  {{- include "banister.container" (list . $controller) | nindent 2 }}
    {{- if not $controller.separate }}
    - supervise
    - "--host=::"
    - --metrics-port={{ $controller.metricsPort }}
    - --memory-limit-mib={{ include "banister.limitMi" $controller }}
    {{- if $holdsRollouts }}
    - --namespace={{ .Release.Namespace }}
    - --startup-port={{ $startupPort }}
    {{- end }}
    - "--"
    {{- end }}
    - controller
    - --mode={{ $controller.mode }}
    - --cloud={{ $controller.cloud }}
    - {{ print "--cluster-name=" $clusterName | quote }}
    {{- if $controller.replaceOnRebalance }}
    - --replace-on-rebalance
    {{- end }}
    {{- with $controller.interruptionQueue }}
    - {{ print "--interruption-queue=" . | quote }}
    {{- end }}
    {{- include "banister.serverArgs" (list . $controller) | nindent 4 }}
  ports:
    - {name: ctrl-metrics, containerPort: {{ $controller.metricsPort }}}
  {{- if $holdsRollouts }}
  startupProbe:
    httpGet: {path: /readyz, port: {{ $startupPort }}}
    periodSeconds: 2
    timeoutSeconds: 2
    {{- /* A week. Restarting the container would mend nothing, and would hide its log. */}}
    failureThreshold: 302400
  {{- end }}
  {{- if $controller.separate }}
  readinessProbe:
    httpGet: {path: /readyz, port: ctrl-metrics}
    timeoutSeconds: 5
  livenessProbe:
    httpGet: {path: /healthz, port: ctrl-metrics}
    initialDelaySeconds: 30
    timeoutSeconds: 10
    failureThreshold: 6
  {{- end }}
{{- end }}
