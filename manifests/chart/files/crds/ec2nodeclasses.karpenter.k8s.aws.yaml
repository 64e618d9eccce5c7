# Written by `npm run generate` from manifests/schemas. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ec2nodeclasses.karpenter.k8s.aws
spec:
  group: karpenter.k8s.aws
  names:
    kind: EC2NodeClass
    plural: ec2nodeclasses
    shortNames:
      - ec2nc
      - ec2ncs
    categories:
      - karpenter
    listKind: EC2NodeClassList
    singular: ec2nodeclass
  scope: Cluster
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          jsonPath: .status.conditions[?(@.type=="Ready")].status
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
        - name: Role
          jsonPath: .spec.role
          type: string
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: The EC2 settings of the nodes that refer to it.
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
                amiSelectorTerms:
                  type: array
                  description: The images to launch. An image that matches any term is used.
                  items:
                    type: object
                    properties:
                      alias:
                        type: string
                        description: A family of EKS images and its version, such as al2023@v20250101.
                        maxLength: 30
                        x-kubernetes-validations:
                          - rule: self.matches('^(al2|al2023|bottlerocket|windows2019|windows2022|windows2025)@.+$')
                            message: must be FAMILY@VERSION, with one of the families al2, al2023, bottlerocket, windows2019, windows2022, windows2025
                          - rule: "!self.startsWith('windows') || self.matches('^[^@]+@latest(@|$)')"
                            message: Windows images have only the version latest
                      id:
                        type: string
                        pattern: ami-[0-9a-z]+
                      name:
                        type: string
                      owner:
                        type: string
                      ssmParameter:
                        type: string
                      tags:
                        type: object
                        description: Tags that the resource must all have. The value "*" matches any.
                        additionalProperties:
                          type: string
                        maxProperties: 20
                        x-kubernetes-validations:
                          - rule: self.all(key, key != '' && self[key] != '')
                            message: a tag needs a key and a value
                  minItems: 1
                  maxItems: 30
                  x-kubernetes-validations:
                    - rule: self.all(term, has(term.alias) || has(term.id) || has(term.name) || has(term.ssmParameter) || has(term.tags))
                      message: each term needs one of alias, id, name, ssmParameter, tags
                    - rule: self.all(term, !has(term.id) || !(has(term.name) || has(term.owner) || has(term.tags)))
                      message: id cannot be combined with name, owner or tags
                    - rule: self.all(term, !has(term.alias) || !(has(term.id) || has(term.name) || has(term.owner) || has(term.tags)))
                      message: alias cannot be combined with id, name, owner or tags
                    - rule: size(self) == 1 || self.all(term, !has(term.alias))
                      message: an alias must be the only term
                subnetSelectorTerms:
                  type: array
                  description: The subnets to launch in. They decide the zones.
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                        pattern: subnet-[0-9a-z]+
                      tags:
                        type: object
                        description: Tags that the resource must all have. The value "*" matches any.
                        additionalProperties:
                          type: string
                        maxProperties: 20
                        x-kubernetes-validations:
                          - rule: self.all(key, key != '' && self[key] != '')
                            message: a tag needs a key and a value
                  minItems: 1
                  maxItems: 30
                  x-kubernetes-validations:
                    - rule: self.all(term, has(term.id) || has(term.tags))
                      message: each term needs one of id, tags
                    - rule: self.exists(term, !has(term.id) || !(has(term.tags)))
                      message: needs a term that does not combine id with tags
                securityGroupSelectorTerms:
                  type: array
                  description: The security groups of the instances.
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                        pattern: sg-[0-9a-z]+
                      name:
                        type: string
                      tags:
                        type: object
                        description: Tags that the resource must all have. The value "*" matches any.
                        additionalProperties:
                          type: string
                        maxProperties: 20
                        x-kubernetes-validations:
                          - rule: self.all(key, key != '' && self[key] != '')
                            message: a tag needs a key and a value
                  minItems: 1
                  maxItems: 30
                  x-kubernetes-validations:
                    - rule: self.all(term, has(term.id) || has(term.name) || has(term.tags))
                      message: each term needs one of id, name, tags
                    - rule: self.exists(term, !has(term.id) || !(has(term.name) || has(term.tags)))
                      message: needs a term that does not combine id with name or tags
                    - rule: self.exists(term, !has(term.name) || !(has(term.id) || has(term.tags)))
                      message: needs a term that does not combine name with id or tags
                capacityReservationSelectorTerms:
                  type: array
                  description: The capacity reservations that instances may use.
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                        pattern: ^cr-[0-9a-z]+$
                      ownerID:
                        type: string
                        pattern: ^[0-9]{12}$
                      instanceMatchCriteria:
                        type: string
                        enum:
                          - open
                          - targeted
                      tags:
                        type: object
                        description: Tags that the resource must all have. The value "*" matches any.
                        additionalProperties:
                          type: string
                        maxProperties: 20
                        x-kubernetes-validations:
                          - rule: self.all(key, key != '' && self[key] != '')
                            message: a tag needs a key and a value
                  minItems: 1
                  maxItems: 30
                  x-kubernetes-validations:
                    - rule: self.all(term, has(term.id) || has(term.instanceMatchCriteria) || has(term.tags))
                      message: each term needs one of id, instanceMatchCriteria, tags
                    - rule: self.exists(term, !has(term.id) || !(has(term.instanceMatchCriteria) || has(term.ownerID) || has(term.tags)))
                      message: needs a term that does not combine id with instanceMatchCriteria or ownerID or tags
                placementGroupSelector:
                  type: object
                  properties:
                    id:
                      type: string
                      pattern: ^pg-[0-9a-z]+$
                    name:
                      type: string
                      minLength: 1
                  x-kubernetes-validations:
                    - rule: has(self.id) != has(self.name)
                      message: needs either id or name, not both
                amiFamily:
                  type: string
                  description: Decides how user data is written.
                  enum:
                    - AL2
                    - AL2023
                    - Bottlerocket
                    - Windows2019
                    - Windows2022
                    - Windows2025
                    - Custom
                role:
                  type: string
                  description: The IAM role of the nodes.
                  minLength: 1
                instanceProfile:
                  type: string
                  description: An instance profile that you manage, instead of role.
                  minLength: 1
                userData:
                  type: string
                  description: Merged with the family's own start-up settings.
                kubelet:
                  type: object
                  description: Fields of the kubelet configuration.
                  additionalProperties:
                    x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-preserve-unknown-fields: true
                tags:
                  type: object
                  description: Tags for the instances, volumes and launch templates.
                  additionalProperties:
                    type: string
                  x-kubernetes-validations:
                    - rule: "!('' in self)"
                      message: a tag needs a key
                    - rule: "!self.exists(key, key.startsWith('kubernetes.io/cluster'))"
                      message: tags that start with kubernetes.io/cluster are set by the controller
                    - rule: "!('eks:eks-cluster-name' in self)"
                      message: the tag eks:eks-cluster-name is set by the controller
                    - rule: "!('karpenter.sh/nodepool' in self)"
                      message: the tag karpenter.sh/nodepool is set by the controller
                    - rule: "!('karpenter.sh/nodeclaim' in self)"
                      message: the tag karpenter.sh/nodeclaim is set by the controller
                    - rule: "!('karpenter.k8s.aws/ec2nodeclass' in self)"
                      message: the tag karpenter.k8s.aws/ec2nodeclass is set by the controller
                blockDeviceMappings:
                  type: array
                  description: The volumes of each instance. The one marked rootVolume holds the data of the kubelet.
                  items:
                    type: object
                    properties:
                      deviceName:
                        type: string
                      ebs:
                        type: object
                        properties:
                          volumeSize:
                            type: string
                            description: A whole number of Gi, G, Ti or T.
                            pattern: ^(([1-9][0-9]{0,3}|[1-4][0-9]{4}|5[0-8][0-9]{3}|59000)Gi|([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-3][0-9]{3}|64000)G|([1-9]|[1-4][0-9]|5[0-8])Ti|([1-9]|[1-5][0-9]|6[0-4])T)$
                          volumeType:
                            type: string
                            enum:
                              - gp3
                              - gp2
                              - io2
                              - io1
                              - st1
                              - sc1
                              - standard
                          iops:
                            type: integer
                            format: int64
                          throughput:
                            type: integer
                            format: int64
                          encrypted:
                            type: boolean
                          kmsKeyID:
                            type: string
                          deleteOnTermination:
                            type: boolean
                          snapshotID:
                            type: string
                          volumeInitializationRate:
                            type: integer
                            format: int32
                            minimum: 100
                            maximum: 300
                        x-kubernetes-validations:
                          - rule: has(self.volumeSize) || has(self.snapshotID)
                            message: a volume needs volumeSize or snapshotID
                          - rule: "!has(self.volumeInitializationRate) || (has(self.snapshotID) && self.snapshotID != '')"
                            message: volumeInitializationRate needs snapshotID
                      rootVolume:
                        type: boolean
                  maxItems: 50
                  x-kubernetes-validations:
                    - rule: size(self.filter(v, has(v.rootVolume) && v.rootVolume)) < 2
                      message: only one volume can be the rootVolume
                instanceStorePolicy:
                  type: string
                  description: Uses local disks for ephemeral storage.
                  enum:
                    - RAID0
                metadataOptions:
                  type: object
                  description: The instance metadata service. The defaults keep pods away from it.
                  properties:
                    httpEndpoint:
                      type: string
                      enum:
                        - enabled
                        - disabled
                      default: enabled
                    httpProtocolIPv6:
                      type: string
                      enum:
                        - enabled
                        - disabled
                      default: disabled
                    httpPutResponseHopLimit:
                      type: integer
                      format: int64
                      default: 1
                      minimum: 1
                      maximum: 64
                    httpTokens:
                      type: string
                      enum:
                        - required
                        - optional
                      default: required
                  default: {}
                associatePublicIPAddress:
                  type: boolean
                ipPrefixCount:
                  type: integer
                  format: int32
                  minimum: 0
                networkInterfaces:
                  type: array
                  items:
                    type: object
                    properties:
                      networkCardIndex:
                        type: integer
                        format: int32
                        minimum: 0
                      deviceIndex:
                        type: integer
                        format: int32
                        minimum: 0
                      interfaceType:
                        type: string
                        enum:
                          - interface
                          - efa-only
                    required:
                      - networkCardIndex
                      - deviceIndex
                      - interfaceType
                  maxItems: 150
                  x-kubernetes-validations:
                    - rule: size(self) == 0 || self.exists(n, n.networkCardIndex == 0 && n.deviceIndex == 0 && n.interfaceType == 'interface')
                      message: device 0 of card 0 must be listed, with the type interface
                    - rule: self.all(a, self.exists_one(b, a.networkCardIndex == b.networkCardIndex && a.deviceIndex == b.deviceIndex))
                      message: two interfaces have the same card and device
                    - rule: self.all(a, a.interfaceType != 'efa-only' || self.exists_one(b, a.networkCardIndex == b.networkCardIndex && b.interfaceType == 'efa-only'))
                      message: a card can have only one efa-only interface
                connectionTracking:
                  type: object
                  description: How long idle connections are tracked, in seconds.
                  properties:
                    tcpEstablishedTimeout:
                      type: integer
                      format: int32
                      minimum: 60
                      maximum: 432000
                    udpStreamTimeout:
                      type: integer
                      format: int32
                      minimum: 60
                      maximum: 180
                    udpTimeout:
                      type: integer
                      format: int32
                      minimum: 30
                      maximum: 60
                  minProperties: 1
                cpuOptions:
                  type: object
                  properties:
                    nestedVirtualization:
                      type: string
                      enum:
                        - enabled
                        - disabled
                detailedMonitoring:
                  type: boolean
                context:
                  type: string
                  description: Passed to EC2 Fleet as it is.
              required:
                - amiSelectorTerms
                - subnetSelectorTerms
                - securityGroupSelectorTerms
              x-kubernetes-validations:
                - rule: has(self.role) != has(self.instanceProfile)
                  message: needs either role or instanceProfile, not both
                - rule: has(self.amiFamily) || self.amiSelectorTerms.exists(term, has(term.alias))
                  message: amiFamily is needed unless the image is chosen by an alias
                - rule: "!has(self.amiFamily) || self.amiFamily in ['AL2', 'Custom'] || !self.amiSelectorTerms.exists(term, has(term.alias) && term.alias.startsWith('al2@'))"
                  message: with the alias al2, amiFamily must be AL2, Custom or left out
                - rule: "!has(self.amiFamily) || self.amiFamily in ['AL2023', 'Custom'] || !self.amiSelectorTerms.exists(term, has(term.alias) && term.alias.startsWith('al2023@'))"
                  message: with the alias al2023, amiFamily must be AL2023, Custom or left out
                - rule: "!has(self.amiFamily) || self.amiFamily in ['Bottlerocket', 'Custom'] || !self.amiSelectorTerms.exists(term, has(term.alias) && term.alias.startsWith('bottlerocket@'))"
                  message: with the alias bottlerocket, amiFamily must be Bottlerocket, Custom or left out
                - rule: "!has(self.amiFamily) || self.amiFamily in ['Windows2019', 'Custom'] || !self.amiSelectorTerms.exists(term, has(term.alias) && term.alias.startsWith('windows2019@'))"
                  message: with the alias windows2019, amiFamily must be Windows2019, Custom or left out
                - rule: "!has(self.amiFamily) || self.amiFamily in ['Windows2022', 'Custom'] || !self.amiSelectorTerms.exists(term, has(term.alias) && term.alias.startsWith('windows2022@'))"
                  message: with the alias windows2022, amiFamily must be Windows2022, Custom or left out
                - rule: "!has(self.amiFamily) || self.amiFamily in ['Windows2025', 'Custom'] || !self.amiSelectorTerms.exists(term, has(term.alias) && term.alias.startsWith('windows2025@'))"
                  message: with the alias windows2025, amiFamily must be Windows2025, Custom or left out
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
                amis:
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                      requirements:
                        type: array
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                            operator:
                              type: string
                            values:
                              type: array
                              items:
                                type: string
                          required:
                            - key
                            - operator
                      name:
                        type: string
                      deprecated:
                        type: boolean
                    required:
                      - id
                      - requirements
                subnets:
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                      zone:
                        type: string
                      zoneID:
                        type: string
                    required:
                      - id
                      - zone
                securityGroups:
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                      name:
                        type: string
                    required:
                      - id
                capacityReservations:
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                        pattern: ^cr-[0-9a-z]+$
                      ownerID:
                        type: string
                        pattern: ^[0-9]{12}$
                      availabilityZone:
                        type: string
                      instanceType:
                        type: string
                      instanceMatchCriteria:
                        type: string
                        enum:
                          - open
                          - targeted
                      reservationType:
                        type: string
                        enum:
                          - default
                          - capacity-block
                        default: default
                      state:
                        type: string
                        enum:
                          - active
                          - expiring
                        default: active
                      interruptible:
                        type: boolean
                      endTime:
                        type: string
                        format: date-time
                    required:
                      - id
                      - ownerID
                      - availabilityZone
                      - instanceType
                      - instanceMatchCriteria
                instanceProfile:
                  type: string
