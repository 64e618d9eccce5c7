# Written by `npm run generate` from manifests/schemas. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodepools.karpenter.sh
spec:
  group: karpenter.sh
  names:
    kind: NodePool
    plural: nodepools
    categories:
      - karpenter
    listKind: NodePoolList
    singular: nodepool
  scope: Cluster
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.nodes
      additionalPrinterColumns:
        - name: NodeClass
          jsonPath: .spec.template.spec.nodeClassRef.name
          type: string
        - name: Nodes
          jsonPath: .status.nodes
          type: string
        - name: Ready
          jsonPath: .status.conditions[?(@.type=="Ready")].status
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
        - name: Weight
          jsonPath: .spec.weight
          type: integer
          priority: 1
        - name: CPU
          jsonPath: .status.resources.cpu
          type: string
          priority: 1
        - name: Memory
          jsonPath: .status.resources.memory
          type: string
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: Which nodes may be launched, and when they may go again.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              properties:
                template:
                  type: object
                  description: What every node of the pool starts from.
                  properties:
                    spec:
                      type: object
                      properties:
                        nodeClassRef:
                          type: object
                          description: The node class that holds the cloud's settings for the node.
                          properties:
                            group:
                              type: string
                              minLength: 1
                              pattern: ^[^/]*$
                            kind:
                              type: string
                              minLength: 1
                            name:
                              type: string
                              minLength: 1
                          required:
                            - group
                            - kind
                            - name
                          x-kubernetes-validations:
                            - rule: self.group == oldSelf.group
                              message: the group of the node class cannot be changed
                            - rule: self.kind == oldSelf.kind
                              message: the kind of the node class cannot be changed
                        requirements:
                          type: array
                          description: Conditions on the labels of a node. All of them must hold.
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                                maxLength: 316
                                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                                x-kubernetes-validations:
                                  - rule: "!self.find('^[^/]+').endsWith('karpenter.sh') || self in ['karpenter.sh/capacity-type']"
                                    message: of the karpenter.sh labels, a NodePool may only use capacity-type
                                  - rule: "!self.find('^[^/]+').endsWith('karpenter.k8s.aws') || self in ['karpenter.k8s.aws/instance-accelerator-count', 'karpenter.k8s.aws/instance-accelerator-manufacturer', 'karpenter.k8s.aws/instance-accelerator-name', 'karpenter.k8s.aws/instance-capability-flex', 'karpenter.k8s.aws/instance-category', 'karpenter.k8s.aws/instance-cpu', 'karpenter.k8s.aws/instance-cpu-manufacturer', 'karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz', 'karpenter.k8s.aws/instance-ebs-bandwidth', 'karpenter.k8s.aws/instance-encryption-in-transit-supported', 'karpenter.k8s.aws/instance-family', 'karpenter.k8s.aws/instance-generation', 'karpenter.k8s.aws/instance-gpu-count', 'karpenter.k8s.aws/instance-gpu-manufacturer', 'karpenter.k8s.aws/instance-gpu-memory', 'karpenter.k8s.aws/instance-gpu-name', 'karpenter.k8s.aws/instance-hypervisor', 'karpenter.k8s.aws/instance-local-nvme', 'karpenter.k8s.aws/instance-memory', 'karpenter.k8s.aws/instance-network-bandwidth', 'karpenter.k8s.aws/instance-size', 'karpenter.k8s.aws/instance-tenancy', 'karpenter.k8s.aws/capacity-reservation-id', 'karpenter.k8s.aws/capacity-reservation-interruptible', 'karpenter.k8s.aws/capacity-reservation-type', 'karpenter.k8s.aws/placement-group-id', 'karpenter.k8s.aws/placement-group-partition', 'karpenter.k8s.aws/ec2nodeclass', 'karpenter.k8s.aws/nitro-sandbox']"
                                    message: not one of the well-known karpenter.k8s.aws labels
                                  - rule: self != 'kubernetes.io/hostname'
                                    message: kubernetes.io/hostname is set by the node and cannot be chosen
                              operator:
                                type: string
                                enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  - Gt
                                  - Gte
                                  - Lt
                                  - Lte
                              values:
                                type: array
                                items:
                                  type: string
                                x-kubernetes-list-type: atomic
                              minValues:
                                description: How many different values of this label a launch must be able to choose from.
                                type: integer
                                minimum: 1
                                maximum: 50
                            required:
                              - key
                              - operator
                          maxItems: 100
                          x-kubernetes-list-type: atomic
                          x-kubernetes-validations:
                            - rule: self.all(r, r.operator != 'In' || (has(r.values) && size(r.values) > 0))
                              message: operator In needs at least one value
                            - rule: self.all(r, !(r.operator in ['Gt', 'Gte', 'Lt', 'Lte']) || (has(r.values) && size(r.values) == 1 && int(r.values[0]) >= 0))
                              message: operators Gt, Gte, Lt and Lte need exactly one value, a whole number that is not negative
                            - rule: self.all(r, r.operator != 'In' || !has(r.minValues) || !has(r.values) || r.minValues <= size(r.values))
                              message: minValues is larger than the number of values listed
                        taints:
                          type: array
                          description: Taints that the node keeps.
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                              effect:
                                type: string
                                enum:
                                  - NoSchedule
                                  - PreferNoSchedule
                                  - NoExecute
                              value:
                                type: string
                                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                              timeAdded:
                                type: string
                                format: date-time
                            required:
                              - key
                              - effect
                          x-kubernetes-list-type: atomic
                        startupTaints:
                          type: array
                          description: Taints that an agent removes once the node is set up. Pods need not tolerate them.
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                              effect:
                                type: string
                                enum:
                                  - NoSchedule
                                  - PreferNoSchedule
                                  - NoExecute
                              value:
                                type: string
                                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                              timeAdded:
                                type: string
                                format: date-time
                            required:
                              - key
                              - effect
                          x-kubernetes-list-type: atomic
                        expireAfter:
                          type: string
                          description: The age at which the node is drained and replaced, or Never.
                          default: 720h
                          pattern: ^(([0-9]+[smh])+|Never)$
                        terminationGracePeriod:
                          type: string
                          description: The longest a drain may take. After it, pods are deleted whatever their budgets say.
                          pattern: ^([0-9]+[smh])+$
                      required:
                        - nodeClassRef
                        - requirements
                    metadata:
                      type: object
                      properties:
                        labels:
                          type: object
                          additionalProperties:
                            type: string
                            maxLength: 63
                            pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                          maxProperties: 100
                          x-kubernetes-map-type: atomic
                          x-kubernetes-validations:
                            - rule: self.all(key, !key.find('^[^/]+').endsWith('karpenter.sh') || key in ['karpenter.sh/capacity-type'])
                              message: of the karpenter.sh labels, a NodePool may only use capacity-type
                            - rule: self.all(key, !key.find('^[^/]+').endsWith('karpenter.k8s.aws') || key in ['karpenter.k8s.aws/instance-accelerator-count', 'karpenter.k8s.aws/instance-accelerator-manufacturer', 'karpenter.k8s.aws/instance-accelerator-name', 'karpenter.k8s.aws/instance-capability-flex', 'karpenter.k8s.aws/instance-category', 'karpenter.k8s.aws/instance-cpu', 'karpenter.k8s.aws/instance-cpu-manufacturer', 'karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz', 'karpenter.k8s.aws/instance-ebs-bandwidth', 'karpenter.k8s.aws/instance-encryption-in-transit-supported', 'karpenter.k8s.aws/instance-family', 'karpenter.k8s.aws/instance-generation', 'karpenter.k8s.aws/instance-gpu-count', 'karpenter.k8s.aws/instance-gpu-manufacturer', 'karpenter.k8s.aws/instance-gpu-memory', 'karpenter.k8s.aws/instance-gpu-name', 'karpenter.k8s.aws/instance-hypervisor', 'karpenter.k8s.aws/instance-local-nvme', 'karpenter.k8s.aws/instance-memory', 'karpenter.k8s.aws/instance-network-bandwidth', 'karpenter.k8s.aws/instance-size', 'karpenter.k8s.aws/instance-tenancy', 'karpenter.k8s.aws/capacity-reservation-id', 'karpenter.k8s.aws/capacity-reservation-interruptible', 'karpenter.k8s.aws/capacity-reservation-type', 'karpenter.k8s.aws/placement-group-id', 'karpenter.k8s.aws/placement-group-partition', 'karpenter.k8s.aws/ec2nodeclass', 'karpenter.k8s.aws/nitro-sandbox'])
                              message: not one of the well-known karpenter.k8s.aws labels
                            - rule: self.all(key, key != 'kubernetes.io/hostname')
                              message: kubernetes.io/hostname is set by the node and cannot be chosen
                        annotations:
                          type: object
                          additionalProperties:
                            type: string
                  required:
                    - spec
                disruption:
                  type: object
                  properties:
                    consolidationPolicy:
                      type: string
                      description: Which nodes may be removed or replaced to save money.
                      enum:
                        - WhenEmpty
                        - WhenEmptyOrUnderutilized
                        - Balanced
                      default: WhenEmptyOrUnderutilized
                    consolidateAfter:
                      type: string
                      description: How long no pod must have come or gone before a node is consolidated, or Never.
                      default: 0s
                      pattern: ^(([0-9]+[smh])+|Never)$
                    budgets:
                      type: array
                      description: Limits on voluntary disruption. The strictest one that applies decides.
                      items:
                        type: object
                        properties:
                          nodes:
                            type: string
                            description: "How many nodes may be disrupted at once: a number, or a percentage of the pool."
                            default: 10%
                            pattern: ^([0-9]+|([0-9]{1,2}|100)%)$
                          reasons:
                            type: array
                            description: The kinds of disruption that the budget limits. All of them, if left out.
                            items:
                              type: string
                              enum:
                                - Empty
                                - Underutilized
                                - Drifted
                            maxItems: 50
                            x-kubernetes-list-type: set
                          schedule:
                            type: string
                            description: When the budget starts to apply, as a cron schedule in UTC. Always, if left out.
                            pattern: ^@(hourly|daily|midnight|weekly|monthly|yearly|annually)|(.+\s){4}.+$
                          duration:
                            type: string
                            description: How long the budget applies after each start, in hours and minutes.
                            pattern: ^([0-9]+h|([0-9]+h)?[0-9]+m)(0s)?$
                        required:
                          - nodes
                      default:
                        - nodes: 10%
                      maxItems: 50
                      x-kubernetes-list-type: atomic
                      x-kubernetes-validations:
                        - rule: self.all(b, has(b.schedule) == has(b.duration))
                          message: a budget needs both schedule and duration, or neither
                  default: {}
                limits:
                  type: object
                  description: The most that all nodes of the pool may have together. "nodes" counts the nodes.
                  additionalProperties:
                    anyOf:
                      - type: integer
                      - type: string
                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                    x-kubernetes-int-or-string: true
                weight:
                  type: integer
                  format: int32
                  description: Pools with a higher weight are tried first.
                  minimum: 1
                  maximum: 100
                replicas:
                  type: integer
                  format: int64
                  description: "Makes the pool static: it keeps this many nodes."
                  minimum: 0
              required:
                - template
              x-kubernetes-validations:
                - rule: has(self.replicas) == has(oldSelf.replicas)
                  message: "replicas cannot be added or removed: a pool stays static or dynamic"
                - rule: "!has(self.replicas) || !has(self.limits) || size(self.limits) == ('nodes' in self.limits ? 1 : 0)"
                  message: a static pool can have no limit but limits.nodes
                - rule: "!(has(self.replicas) && has(self.weight))"
                  message: a static pool cannot have a weight
            status:
              type: object
              properties:
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        maxLength: 316
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      lastTransitionTime:
                        type: string
                        format: date-time
                      reason:
                        type: string
                        maxLength: 1024
                        pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      message:
                        type: string
                        maxLength: 32768
                      observedGeneration:
                        type: integer
                        format: int64
                        minimum: 0
                    required:
                      - type
                      - status
                      - lastTransitionTime
                      - reason
                      - message
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                nodes:
                  type: integer
                  format: int64
                  default: 0
                resources:
                  type: object
                  description: What all nodes of the pool have together.
                  additionalProperties:
                    anyOf:
                      - type: integer
                      - type: string
                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                    x-kubernetes-int-or-string: true
                nodeClassObservedGeneration:
                  type: integer
                  format: int64
          required:
            - spec
