{{- if .Values.controller.enabled }}
{{- $account := include "banister.controllerHome" . }}
{{- $isActive := eq .Values.controller.mode "active" }}
{{- if .Values.controller.separate }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "banister.metadata" (list . $account) | nindent 2 }}
  {{- with .Values.controller.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{ include "banister.boundRole" (list . "ClusterRole" "banister-controller" $account) }}
rules:
  - apiGroups: [""]
    resources: [namespaces, limitranges, nodes, pods, replicationcontrollers, persistentvolumes, persistentvolumeclaims]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets, replicasets]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, volumeattachments]
    verbs: [get, list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get, list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodepools, nodeclaims, nodeoverlays]
    verbs: [get, list, watch]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses]
    verbs: [get, list, watch]
  {{- if eq .Values.controller.cloud "simulated" }}
  {{- with include "banister.nodeClassRules" (list . "get, list, watch" list) }}
  {{- trim . | nindent 2 }}
  {{- end }}
  {{- end }}
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [capacitybuffers]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [get, list, watch]
  - apiGroups: [banister.dev]
    resources: [guardrailpolicies, guardrailexceptions]
    verbs: [get, list, watch]
  # For the DNS address and the IP family of new nodes.
  - apiGroups: [""]
    resources: [services]
    resourceNames: [kube-dns]
    verbs: [get]
  # To see whether Karpenter is running, in whichever namespace.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [karpenter-leader-election]
    verbs: [get, list, watch]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create]
  {{- if $isActive }}
  # To tell a NodeClaim that should go from one that was deleted with a CRD.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [nodeclaims.karpenter.sh, nodepools.karpenter.sh]
    verbs: [get]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims]
    verbs: [create, patch, delete]
  - apiGroups: [karpenter.sh]
    resources: [nodepools, nodepools/status, nodeclaims/status, nodeoverlays/status]
    verbs: [patch]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses, ec2nodeclasses/status]
    verbs: [patch]
  {{- if eq .Values.controller.cloud "simulated" }}
  {{- with include "banister.nodeClassRules" (list . "patch" (list "status")) }}
  {{- trim . | nindent 2 }}
  {{- end }}
  {{- end }}
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [capacitybuffers/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch, delete]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  # delete: for the end of a terminationGracePeriod. patch: to start a single replica's replacement first,
  # to let a pod onto the new node that is reserved for it,
  # and to record a launch that did not help a pod.
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete, patch]
  {{- end }}
  {{- if and $isActive (eq .Values.controller.cloud "simulated") }}
  # What a kubelet would do.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [create]
  - apiGroups: [""]
    resources: [nodes/status, pods/status]
    verbs: [patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update, patch]
  {{- end }}
{{ include "banister.boundRole" (list . "Role" "banister-controller" $account) }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch{{ if $isActive }}, create, update, patch, delete{{ end }}]
{{- end }}
