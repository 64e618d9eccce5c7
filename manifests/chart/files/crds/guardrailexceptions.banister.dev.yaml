# Written by `npm run generate` from manifests/schemas. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: guardrailexceptions.banister.dev
spec:
  group: banister.dev
  names:
    kind: GuardrailException
    plural: guardrailexceptions
    categories:
      - banister
    listKind: GuardrailExceptionList
    singular: guardrailexception
  scope: Cluster
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Policy
          jsonPath: .spec.policy
          type: string
        - name: State
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
          type: string
        - name: Expires
          jsonPath: .spec.expiresAt
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
        - name: Rules
          jsonPath: .spec.rules
          type: string
          priority: 1
        - name: Reason
          jsonPath: .spec.reason
          type: string
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: Lifts rules of one policy for some objects, for a time.
          x-kubernetes-preserve-unknown-fields: true
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              description: Lifts rules of one policy for some objects, for a time.
              properties:
                policy:
                  type: string
                  description: The name of the GuardrailPolicy.
                  minLength: 1
                reason:
                  type: string
                  description: Why it is needed.
                  minLength: 1
                  pattern: \S
                expiresAt:
                  type: string
                  description: When it stops applying, such as `2027-03-01T00:00:00Z`.
                  minLength: 1
                rules:
                  type: array
                  description: The names of the rules. All of them if omitted.
                  items:
                    type: string
                    description: Shown in brackets in every finding.
                    minLength: 1
                    pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                    maxLength: 63
                  minItems: 1
                match:
                  type: object
                  description: Which objects are meant. Every term that is given must hold.
                  properties:
                    namespaces:
                      type: array
                      description: Only these namespaces.
                      items:
                        type: string
                        description: A name, in which `*` stands for any text and `?` for one character.
                        minLength: 1
                    excludeNamespaces:
                      type: array
                      description: Not these namespaces.
                      items:
                        type: string
                        description: A name, in which `*` stands for any text and `?` for one character.
                        minLength: 1
                    namespaceSelector:
                      type: object
                      description: Only namespaces with these labels.
                      properties:
                        matchLabels:
                          type: object
                          description: Labels that must all be present.
                          additionalProperties:
                            type: string
                            description: A label value.
                            minLength: 0
                        matchExpressions:
                          type: array
                          description: Conditions that must all hold.
                          items:
                            type: object
                            description: A condition on one label.
                            properties:
                              key:
                                type: string
                                description: A label key.
                                minLength: 1
                              operator:
                                type: string
                                description: How the label is compared.
                                enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                              values:
                                type: array
                                description: The values, for In and NotIn.
                                items:
                                  type: string
                                  description: A label value.
                                  minLength: 0
                            x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-preserve-unknown-fields: true
                    objectSelector:
                      type: object
                      description: Only objects with these labels. A workload also has its pod template's.
                      properties:
                        matchLabels:
                          type: object
                          description: Labels that must all be present.
                          additionalProperties:
                            type: string
                            description: A label value.
                            minLength: 0
                        matchExpressions:
                          type: array
                          description: Conditions that must all hold.
                          items:
                            type: object
                            description: A condition on one label.
                            properties:
                              key:
                                type: string
                                description: A label key.
                                minLength: 1
                              operator:
                                type: string
                                description: How the label is compared.
                                enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                              values:
                                type: array
                                description: The values, for In and NotIn.
                                items:
                                  type: string
                                  description: A label value.
                                  minLength: 0
                            x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-preserve-unknown-fields: true
                    kinds:
                      type: array
                      description: Only these kinds. A pod that Kubernetes makes counts as its workload too.
                      items:
                        type: string
                        description: A kind.
                        minLength: 1
                    names:
                      type: array
                      description: Only objects with these names. A pod that Kubernetes makes also has the name of its workload.
                      items:
                        type: string
                        description: A name, in which `*` stands for any text and `?` for one character.
                        minLength: 1
                  x-kubernetes-preserve-unknown-fields: true
              x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              description: Written by Banister.
              x-kubernetes-preserve-unknown-fields: true
