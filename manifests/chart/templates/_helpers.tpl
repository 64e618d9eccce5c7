{{/* A cluster has one Banister, so names are fixed, and the commands in the docs hold for every release name. */}}

{{/* The metadata of an object in the release's namespace. Takes (list $ NAME). */}}
{{- define "banister.metadata" -}}
{{ include "banister.clusterMetadata" . }}
namespace: {{ (first .).Release.Namespace | quote }}
{{- end }}

{{- define "banister.clusterMetadata" -}}
name: {{ index . 1 }}
labels:
  {{- include "banister.labels" (first .) | nindent 2 }}
{{- end }}

{{- define "banister.labels" -}}
app.kubernetes.io/name: banister
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* Selects the pods of one Deployment. Takes its name. */}}
{{- define "banister.selector" -}}
app.kubernetes.io/name: banister
app.kubernetes.io/component: {{ eq . "banister" | ternary "webhook" "controller" }}
{{- end }}

{{/* The name of the Deployment and the ServiceAccount that run the controller. */}}
{{- define "banister.controllerHome" -}}
{{ .Values.controller.separate | ternary "banister-controller" "banister" }}
{{- end }}

{{/* The names of the Deployments, separated by spaces. */}}
{{- define "banister.deployments" -}}
banister{{ if and .Values.controller.enabled .Values.controller.separate }} banister-controller{{ end }}
{{- end }}

{{/* The Secret that holds a serving certificate from outside. Empty when Banister issues its own. */}}
{{- define "banister.mountedTlsSecret" -}}
{{- with .Values.webhook.tls }}
{{- if eq .source "cert-manager" }}banister-cert-manager-tls{{ end }}
{{- if eq .source "secret" }}{{ required "webhook.tls.secretName is required with source \"secret\"" .secretName }}{{ end }}
{{- end }}
{{- end }}

{{/* The user's affinity. An active controller must not run on a node that it could remove. */}}
{{- define "banister.affinity" -}}
{{- $affinity := deepCopy .Values.affinity }}
{{- if and .Values.controller.enabled (eq .Values.controller.mode "active") }}
  {{- $unmanaged := dict "key" "karpenter.sh/nodepool" "operator" "DoesNotExist" }}
  {{- $required := "requiredDuringSchedulingIgnoredDuringExecution" }}
  {{- $terms := dig "nodeAffinity" $required "nodeSelectorTerms" list $affinity | default (list dict) }}
  {{- range $terms }}
    {{- $_ := set . "matchExpressions" (append (.matchExpressions | default list) $unmanaged) }}
  {{- end }}
  {{- $_ := mergeOverwrite $affinity (dict "nodeAffinity" (dict $required (dict "nodeSelectorTerms" $terms))) }}
{{- end }}
{{- with $affinity }}{{ toYaml . }}{{ end }}
{{- end }}

{{/* A role and its binding. Takes (list $ KIND NAME SERVICE_ACCOUNT). The role's rules must follow. */}}
{{- define "banister.boundRole" -}}
{{- $root := first . }}
{{- $kind := index . 1 }}
{{- $name := index . 2 }}
{{- $metadata := include (eq $kind "Role" | ternary "banister.metadata" "banister.clusterMetadata") (list $root $name) -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ index . 3 }}, namespace: {{ $root.Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- $metadata | nindent 2 }}
{{- end }}
