# The CRDs are not listed, so that `kubectl delete -k` deletes none. Install them first: see docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - banister.yaml
