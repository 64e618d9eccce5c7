apiVersion: v1
kind: Pod
metadata:
  name: unsized
spec:
  containers:
    - name: app
      image: registry.k8s.io/pause:3.10
