# The same two rules as the benchmark's GuardrailPolicy, run inside the API server.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: { name: measured }
spec:
  matchConstraints:
    resourceRules:
      - { apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods] }
  validations:
    - message: '[sized-pods] every container needs CPU and memory requests'
      expression: >-
        (object.spec.containers + object.spec.?initContainers.orValue([])).all(container,
          ['cpu', 'memory'].all(name, container.resources.?requests[?name].orValue('0') != '0'))
    - message: '[spot-for-batch] tolerates capacity-type=spot:NoSchedule'
      expression: >-
        request.namespace.startsWith('batch-') || !object.spec.?tolerations.orValue([]).exists(toleration,
          toleration.?effect.orValue('') in ['', 'NoSchedule'] &&
          (toleration.?operator.orValue('') == 'Exists'
            ? toleration.?key.orValue('') in ['', 'capacity-type']
            : toleration.?key.orValue('') == 'capacity-type' && toleration.?value.orValue('') == 'spot'))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: { name: measured }
spec: { policyName: measured, validationActions: [Deny] }
