{{- range $name := include "banister.deployments" . | splitList " " }}
{{- $selector := include "banister.selector" $name }}
{{- $hasWebhook := eq $name "banister" }}
{{- $hasController := and $.Values.controller.enabled (eq $name (include "banister.controllerHome" $)) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "banister.metadata" (list $ $name) | nindent 2 }}
spec:
  replicas: {{ $.Values.replicas }}
  strategy:
    {{- if $.Values.hostNetwork }}
    {{- /* A surge pod would wait for ever for host ports that the old pods hold. */}}
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
    {{- else }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (fromYaml $selector) $.Values.podLabels | toYaml | nindent 8 }}
      {{- with $.Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      {{- /* A Service named "banister" would set BANISTER_PORT, which Banister reads as its --port. */}}
      enableServiceLinks: false
      {{- /* The node's resolver: cluster DNS may itself be waiting for a node. */}}
      dnsPolicy: Default
      terminationGracePeriodSeconds: 45
      {{- with $.Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- if $.Values.hostNetwork }}
      hostNetwork: true
      {{- end }}
      {{- with $.Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      nodeSelector:
        {{- merge (dict "kubernetes.io/os" "linux") $.Values.nodeSelector | toYaml | nindent 8 }}
      {{- with include "banister.affinity" $ }}
      affinity:
        {{- . | nindent 8 }}
      {{- end }}
      {{- with $.Values.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        {{- range list "topology.kubernetes.io/zone" "kubernetes.io/hostname" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          {{- /* Two replicas in one zone are better than one Pending while a zone is down. */}}
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- $selector | nindent 14 }}
        {{- end }}
      containers:
        {{- if $hasWebhook }}
        {{- include "banister.webhookContainer" $ | nindent 8 }}
        {{- end }}
        {{- if $hasController }}
        {{- include "banister.controllerContainer" $ | nindent 8 }}
        {{- end }}
      {{- with and $hasWebhook (include "banister.webhookVolumes" $ | trim) }}
      volumes:
        {{- . | nindent 8 }}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "banister.metadata" (list $ $name) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
{{- end }}
