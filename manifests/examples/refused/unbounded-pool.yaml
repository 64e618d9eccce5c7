apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: unbounded
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: example}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
