{{- if eq .Values.webhook.tls.source "cert-manager" }}
{{- if not .Values.webhook.tls.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "banister.metadata" (list . "banister-self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "banister.metadata" (list . "banister-ca") | nindent 2 }}
spec:
  isCA: true
  commonName: banister-ca
  secretName: banister-cert-manager-ca
  duration: 87600h
  # With the same key, the renewed CA still vouches for the certificate in use.
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: banister-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "banister.metadata" (list . "banister-ca") | nindent 2 }}
spec:
  ca: {secretName: banister-cert-manager-ca}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "banister.metadata" (list . "banister") | nindent 2 }}
spec:
  secretName: {{ include "banister.mountedTlsSecret" . }}
  dnsNames:
    - banister.{{ .Release.Namespace }}.svc
  privateKey: {algorithm: ECDSA, size: 256}
  issuerRef:
    {{- .Values.webhook.tls.issuerRef | default (dict "kind" "Issuer" "name" "banister-ca") | toYaml | nindent 4 }}
{{- end }}
