# The guardrails that every Karpenter cluster needs. docs/rules.md describes each rule.
apiVersion: banister.dev/v1
kind: GuardrailPolicy
metadata:
  name: baseline
spec:
  # Audit only records, Warn also tells kubectl, Enforce denies and mutates.
  mode: Enforce
  # Helm, kustomize and Flux send a change one object at a time. What the next one could cure only warns.
  incompleteChanges: Warn
  # Refusing a hook of Helm or Argo CD would block a rollback or an uninstall.
  hookJobs: Warn
  # A pod template that ran this recently may return, with a warning.
  rollbackWindow: 24h
  # Their changes are admitted with a warning, and recorded. Name the group of your on-call engineers.
  breakGlass: { groups: ['banister:break-glass'] }
  rules:
    # With few spot markets to choose from, nodes are reclaimed more often and may not be replaced.
    - name: diverse-spot
      nodePoolDiversity:
        capacityTypes: [spot]
        minInstanceTypes: 15
        minFamilies: 3
        minZones: 2

    # A pool with no limit grows as far as a runaway workload asks.
    - name: bounded-pools
      nodePoolLimits:
        required: [cpu]
        allowAcceleratorLimit: true # a limit on GPUs will do, where every type has one
        # max: { cpu: '4000', memory: 16Ti }
        # defaults: { cpu: '100' } # fills in a missing limit instead of denying

    # Nodes are sized by requests. Pods without them are packed until the node runs out of memory.
    - name: sized-pods
      podRequests:
        requests: [cpu, memory]
        # defaults: { cpu: 100m, memory: 128Mi } # fills in missing requests instead of denying

    # With no budget, consolidation may evict every replica of a service at once.
    - name: covered-by-pdb
      requirePDB:
        minReplicas: 2
        onCreate: Warn # a file often has its budget after its Deployment
        gracePeriod: 2m
        # generate: { maxUnavailable: 1 } # makes the missing budget instead of denying

    # A budget that allows no disruption keeps its nodes from ever being consolidated or patched.
    - name: drainable
      drainablePDB: {}

    # Only batch work may tolerate the spot taint. Use the taint that your spot pools carry.
    - name: spot-for-batch
      tolerationGate:
        taints: [{ key: capacity-type, value: spot, effect: NoSchedule }]
        allowedNamespaces: ['batch-*']
        allowDaemonSets: true # a node agent must run on spot nodes too
