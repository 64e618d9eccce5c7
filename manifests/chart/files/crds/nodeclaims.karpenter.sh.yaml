# Written by `npm run generate` from manifests/schemas. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeclaims.karpenter.sh
spec:
  group: karpenter.sh
  names:
    kind: NodeClaim
    plural: nodeclaims
    categories:
      - karpenter
    listKind: NodeClaimList
    singular: nodeclaim
  scope: Cluster
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Type
          jsonPath: .metadata.labels.node\.kubernetes\.io/instance-type
          type: string
        - name: Capacity
          jsonPath: .metadata.labels.karpenter\.sh/capacity-type
          type: string
        - name: Zone
          jsonPath: .metadata.labels.topology\.kubernetes\.io/zone
          type: string
        - name: Node
          jsonPath: .status.nodeName
          type: string
        - name: Ready
          jsonPath: .status.conditions[?(@.type=="Ready")].status
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
        - name: ImageID
          jsonPath: .status.imageID
          type: string
          priority: 1
        - name: ID
          jsonPath: .status.providerID
          type: string
          priority: 1
        - name: NodePool
          jsonPath: .metadata.labels.karpenter\.sh/nodepool
          type: string
          priority: 1
        - name: NodeClass
          jsonPath: .spec.nodeClassRef.name
          type: string
          priority: 1
        - name: Drifted
          jsonPath: .status.conditions[?(@.type=="Drifted")].status
          type: string
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: One node, from launch to termination.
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
                          - rule: "!self.find('^[^/]+').endsWith('karpenter.sh') || self in ['karpenter.sh/capacity-type', 'karpenter.sh/nodepool']"
                            message: of the karpenter.sh labels, a NodeClaim may only use capacity-type and nodepool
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
                resources:
                  type: object
                  properties:
                    requests:
                      type: object
                      description: The least that the node must have room for.
                      additionalProperties:
                        anyOf:
                          - type: integer
                          - type: string
                        pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                        x-kubernetes-int-or-string: true
              required:
                - nodeClassRef
                - requirements
              x-kubernetes-validations:
                - rule: self == oldSelf
                  message: the spec of a NodeClaim cannot be changed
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
                      observedGeneration:
                        type: integer
                        format: int64
                        minimum: 0
                      reason:
                        type: string
                        maxLength: 1024
                        pattern: ^([A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?)?$
                      message:
                        type: string
                        maxLength: 32768
                    required:
                      - type
                      - status
                      - lastTransitionTime
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                providerID:
                  type: string
                nodeName:
                  type: string
                imageID:
                  type: string
                capacity:
                  type: object
                  description: All that the instance has.
                  additionalProperties:
                    anyOf:
                      - type: integer
                      - type: string
                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                    x-kubernetes-int-or-string: true
                allocatable:
                  type: object
                  description: What is left of the capacity for pods.
                  additionalProperties:
                    anyOf:
                      - type: integer
                      - type: string
                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                    x-kubernetes-int-or-string: true
                lastPodEventTime:
                  type: string
                  format: date-time
          required:
            - spec
