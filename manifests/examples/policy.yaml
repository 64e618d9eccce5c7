apiVersion: banister.dev/v1
kind: GuardrailPolicy
metadata:
  name: example
spec:
  mode: Enforce
  rules:
    - name: bounded-pools
      nodePoolLimits:
        required: [cpu]
    - name: sized-pods
      podRequests:
        requests: [cpu, memory]
    - name: diverse-spot
      nodePoolDiversity:
        capacityTypes: [spot]
        minInstanceTypes: 15
    - name: covered-by-pdb
      requirePDB:
        minReplicas: 2
        onCreate: Deny
    - name: drainable
      drainablePDB: {}
    - name: spot-for-batch
      tolerationGate:
        taints: [{key: capacity-type, value: spot, effect: NoSchedule}]
        allowedNamespaces: ["batch-*"]
