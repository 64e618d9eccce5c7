apiVersion: v1
kind: Namespace
metadata:
  name: banister-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
