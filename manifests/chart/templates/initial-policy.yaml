{{- /* A hook, because its CRD comes in the same release. A reinstall leaves an existing policy as it is. */}}
{{- with .Values.initialPolicy }}
{{- if .enabled }}
{{- $preset := $.Files.Get (printf "files/presets/%s.yaml" .preset) }}
{{- $policy := required (printf "initialPolicy.preset: there is no preset %q" .preset) $preset | fromYaml }}
{{- $isServed := $.Capabilities.APIVersions.Has "banister.dev/v1/GuardrailPolicy" }}
{{- if not (and $isServed (lookup "banister.dev/v1" "GuardrailPolicy" "" .preset)) }}
{{- $_ := set $policy.spec "mode" .mode }}
{{- /* A rule's own mode may be milder than the policy's, never harsher. */}}
{{- $severity := dict "Audit" 0 "Warn" 1 "Enforce" 2 }}
{{- range $policy.spec.rules }}
  {{- if and .mode (gt (get $severity .mode) (get $severity $policy.spec.mode)) }}
    {{- $_ := unset . "mode" }}
  {{- end }}
{{- end }}
apiVersion: banister.dev/v1
kind: GuardrailPolicy
metadata:
  name: {{ .preset }}
  annotations:
    helm.sh/hook: post-install
spec:
  {{- toYaml $policy.spec | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
