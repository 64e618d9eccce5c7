apiVersion: apps/v1
kind: Deployment
metadata:
  name: uncovered
spec:
  replicas: 3
  selector:
    matchLabels: {app: uncovered}
  template:
    metadata:
      labels: {app: uncovered}
    spec:
      containers:
        - name: app
          image: registry.k8s.io/pause:3.10
          resources:
            requests: {cpu: 100m, memory: 128Mi}
