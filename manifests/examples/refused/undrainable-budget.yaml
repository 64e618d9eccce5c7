apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: frozen
spec:
  maxUnavailable: 0
  selector:
    matchLabels: {app: web}
