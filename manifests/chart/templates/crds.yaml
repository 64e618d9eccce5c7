{{- /*
Templates, because Helm never upgrades a chart's crds folder. A CRD that someone else installed is left alone.
Karpenter's kinds are rendered only where Helm can see the cluster, so `helm template` never overwrites them.
*/}}
{{- if .Values.crds.install }}
{{- $seesCluster := lookup "v1" "Namespace" "" "kube-system" }}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
  {{- $crd := $.Files.Get $path | fromYaml }}
  {{- $isOwn := eq $crd.spec.group "banister.dev" }}
  {{- if or $isOwn (and $.Values.controller.enabled $seesCluster) }}
    {{- $existing := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $crd.metadata.name }}
    {{- $release := dig "metadata" "annotations" "meta.helm.sh/release-name" "" $existing }}
    {{- $namespace := dig "metadata" "annotations" "meta.helm.sh/release-namespace" "" $existing }}
    {{- $isThisRelease := and (eq $release $.Release.Name) (eq $namespace $.Release.Namespace) }}
    {{- /* Karpenter's CRDs, applied over this release's, keep its annotations and add this one. */}}
    {{- $isUpstream := dig "metadata" "annotations" "controller-gen.kubebuilder.io/version" "" $existing }}
    {{- if or (not $existing) (and $isThisRelease (not $isUpstream)) }}
---
{{ merge $crd (dict "metadata" (dict "annotations" $keep)) | toYaml }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
