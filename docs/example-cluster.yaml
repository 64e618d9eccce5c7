# An invented EKS cluster of three node groups under Cluster Autoscaler, for `banister report`.
# It is what `kubectl get -o yaml` gives, less the fields that Banister does not read.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Namespace
  metadata: {name: kube-system, uid: "8f421555", labels: {team: platform}}
- apiVersion: v1
  kind: Namespace
  metadata: {name: monitoring, uid: "32369ea5", labels: {team: platform}}
- apiVersion: v1
  kind: Namespace
  metadata: {name: shop, uid: "385f3566", labels: {team: storefront}}
- apiVersion: v1
  kind: Namespace
  metadata: {name: payments, uid: "79ab2af6", labels: {team: payments}}
- apiVersion: v1
  kind: Namespace
  metadata: {name: search, uid: "7f6297d1", labels: {team: search}}
- apiVersion: v1
  kind: Namespace
  metadata: {name: batch, uid: "8352070a", labels: {team: data}}
- apiVersion: v1
  kind: Node
  metadata: {name: ip-10-0-8-87.ec2.internal, uid: "eb30f5f7", labels: {eks.amazonaws.com/nodegroup: general, eks.amazonaws.com/capacityType: ON_DEMAND, node.kubernetes.io/instance-type: m5.2xlarge, topology.kubernetes.io/region: us-east-1, topology.kubernetes.io/zone: us-east-1a, kubernetes.io/hostname: ip-10-0-8-87.ec2.internal, kubernetes.io/arch: amd64, kubernetes.io/os: linux}}
  status: {capacity: {cpu: "8", memory: 31Gi, pods: "58"}, allocatable: {cpu: 7910m, memory: 29Gi, pods: "58"}, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Node
  metadata: {name: ip-10-0-36-194.ec2.internal, uid: "f4996218", labels: {eks.amazonaws.com/nodegroup: general, eks.amazonaws.com/capacityType: ON_DEMAND, node.kubernetes.io/instance-type: m5.2xlarge, topology.kubernetes.io/region: us-east-1, topology.kubernetes.io/zone: us-east-1b, kubernetes.io/hostname: ip-10-0-36-194.ec2.internal, kubernetes.io/arch: amd64, kubernetes.io/os: linux}}
  status: {capacity: {cpu: "8", memory: 31Gi, pods: "58"}, allocatable: {cpu: 7910m, memory: 29Gi, pods: "58"}, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Node
  metadata: {name: ip-10-0-77-132.ec2.internal, uid: "0df820e1", labels: {eks.amazonaws.com/nodegroup: general, eks.amazonaws.com/capacityType: ON_DEMAND, node.kubernetes.io/instance-type: m5.2xlarge, topology.kubernetes.io/region: us-east-1, topology.kubernetes.io/zone: us-east-1c, kubernetes.io/hostname: ip-10-0-77-132.ec2.internal, kubernetes.io/arch: amd64, kubernetes.io/os: linux}}
  status: {capacity: {cpu: "8", memory: 31Gi, pods: "58"}, allocatable: {cpu: 7910m, memory: 29Gi, pods: "58"}, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Node
  metadata: {name: ip-10-0-5-33.ec2.internal, uid: "e82accdc", labels: {eks.amazonaws.com/nodegroup: general, eks.amazonaws.com/capacityType: ON_DEMAND, node.kubernetes.io/instance-type: m5.2xlarge, topology.kubernetes.io/region: us-east-1, topology.kubernetes.io/zone: us-east-1a, kubernetes.io/hostname: ip-10-0-5-33.ec2.internal, kubernetes.io/arch: amd64, kubernetes.io/os: linux}}
  status: {capacity: {cpu: "8", memory: 31Gi, pods: "58"}, allocatable: {cpu: 7910m, memory: 29Gi, pods: "58"}, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Node
  metadata: {name: ip-10-0-35-15.ec2.internal, uid: "27172f13", labels: {eks.amazonaws.com/nodegroup: general, eks.amazonaws.com/capacityType: ON_DEMAND, node.kubernetes.io/instance-type: m5.2xlarge, topology.kubernetes.io/region: us-east-1, topology.kubernetes.io/zone: us-east-1b, kubernetes.io/hostname: ip-10-0-35-15.ec2.internal, kubernetes.io/arch: amd64, kubernetes.io/os: linux}}
  status: {capacity: {cpu: "8", memory: 31Gi, pods: "58"}, allocatable: {cpu: 7910m, memory: 29Gi, pods: "58"}, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Node
  metadata: {name: ip-10-0-77-150.ec2.internal, uid: "848b0ab5", labels: {eks.amazonaws.com/nodegroup: general, eks.amazonaws.com/capacityType: ON_DEMAND, node.kubernetes.io/instance-type: m5.2xlarge, topology.kubernetes.io/region: us-east-1, topology.kubernetes.io/zone: us-east-1c, kubernetes.io/hostname: ip-10-0-77-150.ec2.internal, kubernetes.io/arch: amd64, kubernetes.io/os: linux}}
  status: {capacity: {cpu: "8", memory: 31Gi, pods: "58"}, allocatable: {cpu: 7910m, memory: 29Gi, pods: "58"}, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Node
  metadata: {name: ip-10-0-30-84.ec2.internal, uid: "476eb49e", labels: {eks.amazonaws.com/nodegroup: memory, eks.amazonaws.com/capacityType: ON_DEMAND, node.kubernetes.io/instance-type: r5.2xlarge, topology.kubernetes.io/region: us-east-1, topology.kubernetes.io/zone: us-east-1a, kubernetes.io/hostname: ip-10-0-30-84.ec2.internal, kubernetes.io/arch: amd64, kubernetes.io/os: linux}}
  status: {capacity: {cpu: "8", memory: 63Gi, pods: "58"}, allocatable: {cpu: 7910m, memory: 59Gi, pods: "58"}, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Node
  metadata: {name: ip-10-0-58-205.ec2.internal, uid: "425e973b", labels: {eks.amazonaws.com/nodegroup: memory, eks.amazonaws.com/capacityType: ON_DEMAND, node.kubernetes.io/instance-type: r5.2xlarge, topology.kubernetes.io/region: us-east-1, topology.kubernetes.io/zone: us-east-1b, kubernetes.io/hostname: ip-10-0-58-205.ec2.internal, kubernetes.io/arch: amd64, kubernetes.io/os: linux}}
  status: {capacity: {cpu: "8", memory: 63Gi, pods: "58"}, allocatable: {cpu: 7910m, memory: 59Gi, pods: "58"}, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Node
  metadata: {name: ip-10-0-66-66.ec2.internal, uid: "0be91216", labels: {eks.amazonaws.com/nodegroup: memory, eks.amazonaws.com/capacityType: ON_DEMAND, node.kubernetes.io/instance-type: r5.2xlarge, topology.kubernetes.io/region: us-east-1, topology.kubernetes.io/zone: us-east-1c, kubernetes.io/hostname: ip-10-0-66-66.ec2.internal, kubernetes.io/arch: amd64, kubernetes.io/os: linux}}
  status: {capacity: {cpu: "8", memory: 63Gi, pods: "58"}, allocatable: {cpu: 7910m, memory: 59Gi, pods: "58"}, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Node
  metadata: {name: ip-10-0-17-147.ec2.internal, uid: "a9f84212", labels: {eks.amazonaws.com/nodegroup: batch, eks.amazonaws.com/capacityType: ON_DEMAND, node.kubernetes.io/instance-type: c5.2xlarge, topology.kubernetes.io/region: us-east-1, topology.kubernetes.io/zone: us-east-1a, kubernetes.io/hostname: ip-10-0-17-147.ec2.internal, kubernetes.io/arch: amd64, kubernetes.io/os: linux}}
  status: {capacity: {cpu: "8", memory: 15Gi, pods: "58"}, allocatable: {cpu: 7910m, memory: 14Gi, pods: "58"}, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Node
  metadata: {name: ip-10-0-44-80.ec2.internal, uid: "518a090b", labels: {eks.amazonaws.com/nodegroup: batch, eks.amazonaws.com/capacityType: ON_DEMAND, node.kubernetes.io/instance-type: c5.2xlarge, topology.kubernetes.io/region: us-east-1, topology.kubernetes.io/zone: us-east-1b, kubernetes.io/hostname: ip-10-0-44-80.ec2.internal, kubernetes.io/arch: amd64, kubernetes.io/os: linux}}
  status: {capacity: {cpu: "8", memory: 15Gi, pods: "58"}, allocatable: {cpu: 7910m, memory: 14Gi, pods: "58"}, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Node
  metadata: {name: ip-10-0-89-54.ec2.internal, uid: "39032666", labels: {eks.amazonaws.com/nodegroup: batch, eks.amazonaws.com/capacityType: ON_DEMAND, node.kubernetes.io/instance-type: c5.2xlarge, topology.kubernetes.io/region: us-east-1, topology.kubernetes.io/zone: us-east-1c, kubernetes.io/hostname: ip-10-0-89-54.ec2.internal, kubernetes.io/arch: amd64, kubernetes.io/os: linux}}
  status: {capacity: {cpu: "8", memory: 15Gi, pods: "58"}, allocatable: {cpu: 7910m, memory: 14Gi, pods: "58"}, conditions: [{type: Ready, status: "True"}]}
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata: {name: gp3, uid: "7b43b807"}
  provisioner: ebs.csi.aws.com
  volumeBindingMode: WaitForFirstConsumer
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: aws-node, namespace: kube-system, uid: ccea2645}
  spec: {selector: {matchLabels: {app: aws-node}}, template: {metadata: {labels: {app: aws-node}}, spec: {containers: [{name: aws-node, image: "example.com/aws-node:1", resources: {requests: {cpu: 50m, memory: 64Mi}}}], tolerations: [{operator: Exists}]}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: aws-node-ljhmm, uid: "a87184a5", namespace: kube-system, labels: {app: aws-node}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: aws-node, uid: ccea2645, controller: true}]}
  spec: {nodeName: ip-10-0-8-87.ec2.internal, containers: [{name: aws-node, image: "example.com/aws-node:1", resources: {requests: {cpu: 50m, memory: 64Mi}}}], tolerations: [{operator: Exists}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: aws-node-26pdz, uid: "80192d60", namespace: kube-system, labels: {app: aws-node}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: aws-node, uid: ccea2645, controller: true}]}
  spec: {nodeName: ip-10-0-36-194.ec2.internal, containers: [{name: aws-node, image: "example.com/aws-node:1", resources: {requests: {cpu: 50m, memory: 64Mi}}}], tolerations: [{operator: Exists}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: aws-node-n4qvk, uid: "ac1c1f58", namespace: kube-system, labels: {app: aws-node}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: aws-node, uid: ccea2645, controller: true}]}
  spec: {nodeName: ip-10-0-77-132.ec2.internal, containers: [{name: aws-node, image: "example.com/aws-node:1", resources: {requests: {cpu: 50m, memory: 64Mi}}}], tolerations: [{operator: Exists}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: aws-node-hktld, uid: "fffd1d83", namespace: kube-system, labels: {app: aws-node}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: aws-node, uid: ccea2645, controller: true}]}
  spec: {nodeName: ip-10-0-5-33.ec2.internal, containers: [{name: aws-node, image: "example.com/aws-node:1", resources: {requests: {cpu: 50m, memory: 64Mi}}}], tolerations: [{operator: Exists}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: aws-node-9w9mb, uid: "8b448924", namespace: kube-system, labels: {app: aws-node}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: aws-node, uid: ccea2645, controller: true}]}
  spec: {nodeName: ip-10-0-35-15.ec2.internal, containers: [{name: aws-node, image: "example.com/aws-node:1", resources: {requests: {cpu: 50m, memory: 64Mi}}}], tolerations: [{operator: Exists}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: aws-node-mx5m7, uid: "80634429", namespace: kube-system, labels: {app: aws-node}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: aws-node, uid: ccea2645, controller: true}]}
  spec: {nodeName: ip-10-0-77-150.ec2.internal, containers: [{name: aws-node, image: "example.com/aws-node:1", resources: {requests: {cpu: 50m, memory: 64Mi}}}], tolerations: [{operator: Exists}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: aws-node-vjrrz, uid: "8b5c676f", namespace: kube-system, labels: {app: aws-node}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: aws-node, uid: ccea2645, controller: true}]}
  spec: {nodeName: ip-10-0-30-84.ec2.internal, containers: [{name: aws-node, image: "example.com/aws-node:1", resources: {requests: {cpu: 50m, memory: 64Mi}}}], tolerations: [{operator: Exists}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: aws-node-mrshk, uid: "1dae9367", namespace: kube-system, labels: {app: aws-node}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: aws-node, uid: ccea2645, controller: true}]}
  spec: {nodeName: ip-10-0-58-205.ec2.internal, containers: [{name: aws-node, image: "example.com/aws-node:1", resources: {requests: {cpu: 50m, memory: 64Mi}}}], tolerations: [{operator: Exists}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: aws-node-ml98c, uid: "aad77c03", namespace: kube-system, labels: {app: aws-node}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: aws-node, uid: ccea2645, controller: true}]}
  spec: {nodeName: ip-10-0-66-66.ec2.internal, containers: [{name: aws-node, image: "example.com/aws-node:1", resources: {requests: {cpu: 50m, memory: 64Mi}}}], tolerations: [{operator: Exists}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: aws-node-dcs2l, uid: "17092128", namespace: kube-system, labels: {app: aws-node}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: aws-node, uid: ccea2645, controller: true}]}
  spec: {nodeName: ip-10-0-17-147.ec2.internal, containers: [{name: aws-node, image: "example.com/aws-node:1", resources: {requests: {cpu: 50m, memory: 64Mi}}}], tolerations: [{operator: Exists}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: aws-node-vw2t5, uid: "7487837e", namespace: kube-system, labels: {app: aws-node}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: aws-node, uid: ccea2645, controller: true}]}
  spec: {nodeName: ip-10-0-44-80.ec2.internal, containers: [{name: aws-node, image: "example.com/aws-node:1", resources: {requests: {cpu: 50m, memory: 64Mi}}}], tolerations: [{operator: Exists}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: aws-node-ng4jd, uid: "ea5264a8", namespace: kube-system, labels: {app: aws-node}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: aws-node, uid: ccea2645, controller: true}]}
  spec: {nodeName: ip-10-0-89-54.ec2.internal, containers: [{name: aws-node, image: "example.com/aws-node:1", resources: {requests: {cpu: 50m, memory: 64Mi}}}], tolerations: [{operator: Exists}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: log-agent, namespace: monitoring, uid: bf37a2be}
  spec: {selector: {matchLabels: {app: log-agent}}, template: {metadata: {labels: {app: log-agent}}, spec: {containers: [{name: log-agent, image: "example.com/log-agent:1", resources: {requests: {cpu: 100m, memory: 128Mi}}}]}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: log-agent-xn2wj, uid: "9663d4e9", namespace: monitoring, labels: {app: log-agent}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: log-agent, uid: bf37a2be, controller: true}]}
  spec: {nodeName: ip-10-0-8-87.ec2.internal, containers: [{name: log-agent, image: "example.com/log-agent:1", resources: {requests: {cpu: 100m, memory: 128Mi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: log-agent-nf9c5, uid: "3a2e456e", namespace: monitoring, labels: {app: log-agent}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: log-agent, uid: bf37a2be, controller: true}]}
  spec: {nodeName: ip-10-0-36-194.ec2.internal, containers: [{name: log-agent, image: "example.com/log-agent:1", resources: {requests: {cpu: 100m, memory: 128Mi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: log-agent-kl7xz, uid: "192f37d1", namespace: monitoring, labels: {app: log-agent}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: log-agent, uid: bf37a2be, controller: true}]}
  spec: {nodeName: ip-10-0-77-132.ec2.internal, containers: [{name: log-agent, image: "example.com/log-agent:1", resources: {requests: {cpu: 100m, memory: 128Mi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: log-agent-kfnhm, uid: "9b6317ad", namespace: monitoring, labels: {app: log-agent}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: log-agent, uid: bf37a2be, controller: true}]}
  spec: {nodeName: ip-10-0-5-33.ec2.internal, containers: [{name: log-agent, image: "example.com/log-agent:1", resources: {requests: {cpu: 100m, memory: 128Mi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: log-agent-sbcp5, uid: "f7ce9de3", namespace: monitoring, labels: {app: log-agent}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: log-agent, uid: bf37a2be, controller: true}]}
  spec: {nodeName: ip-10-0-35-15.ec2.internal, containers: [{name: log-agent, image: "example.com/log-agent:1", resources: {requests: {cpu: 100m, memory: 128Mi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: log-agent-dm64n, uid: "74094623", namespace: monitoring, labels: {app: log-agent}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: log-agent, uid: bf37a2be, controller: true}]}
  spec: {nodeName: ip-10-0-77-150.ec2.internal, containers: [{name: log-agent, image: "example.com/log-agent:1", resources: {requests: {cpu: 100m, memory: 128Mi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: log-agent-bnmng, uid: "00099341", namespace: monitoring, labels: {app: log-agent}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: log-agent, uid: bf37a2be, controller: true}]}
  spec: {nodeName: ip-10-0-30-84.ec2.internal, containers: [{name: log-agent, image: "example.com/log-agent:1", resources: {requests: {cpu: 100m, memory: 128Mi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: log-agent-72rz4, uid: "fae213cd", namespace: monitoring, labels: {app: log-agent}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: log-agent, uid: bf37a2be, controller: true}]}
  spec: {nodeName: ip-10-0-58-205.ec2.internal, containers: [{name: log-agent, image: "example.com/log-agent:1", resources: {requests: {cpu: 100m, memory: 128Mi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: log-agent-9dmzj, uid: "a44cdb3f", namespace: monitoring, labels: {app: log-agent}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: log-agent, uid: bf37a2be, controller: true}]}
  spec: {nodeName: ip-10-0-66-66.ec2.internal, containers: [{name: log-agent, image: "example.com/log-agent:1", resources: {requests: {cpu: 100m, memory: 128Mi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: log-agent-smglq, uid: "445709ec", namespace: monitoring, labels: {app: log-agent}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: log-agent, uid: bf37a2be, controller: true}]}
  spec: {nodeName: ip-10-0-17-147.ec2.internal, containers: [{name: log-agent, image: "example.com/log-agent:1", resources: {requests: {cpu: 100m, memory: 128Mi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: log-agent-zhnxb, uid: "dc5d4f4b", namespace: monitoring, labels: {app: log-agent}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: log-agent, uid: bf37a2be, controller: true}]}
  spec: {nodeName: ip-10-0-44-80.ec2.internal, containers: [{name: log-agent, image: "example.com/log-agent:1", resources: {requests: {cpu: 100m, memory: 128Mi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: log-agent-pcshp, uid: "cce40440", namespace: monitoring, labels: {app: log-agent}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: log-agent, uid: bf37a2be, controller: true}]}
  spec: {nodeName: ip-10-0-89-54.ec2.internal, containers: [{name: log-agent, image: "example.com/log-agent:1", resources: {requests: {cpu: 100m, memory: 128Mi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: coredns, namespace: kube-system, uid: eaa1b295}
  spec: {replicas: 2, selector: {matchLabels: {app: coredns}}, template: {metadata: {labels: {app: coredns}}, spec: {containers: [{name: coredns, image: "example.com/coredns:1", resources: {requests: {cpu: 100m, memory: 70Mi}}}]}}}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: coredns, uid: "c18f94c7", namespace: kube-system}
  spec: {maxUnavailable: 1, selector: {matchLabels: {app: coredns}}}
  status: {currentHealthy: 2, desiredHealthy: 1, disruptionsAllowed: 1, expectedPods: 2}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: coredns-88pmxfsjr, namespace: kube-system, uid: "353a09cf", ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: coredns, uid: eaa1b295, controller: true}]}
  spec: {replicas: 2, selector: {matchLabels: {app: coredns, pod-template-hash: "88pmxfsjr"}}, template: {metadata: {labels: {app: coredns, pod-template-hash: "88pmxfsjr"}}, spec: {containers: [{name: coredns, image: "example.com/coredns:1", resources: {requests: {cpu: 100m, memory: 70Mi}}}]}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: coredns-88pmxfsjr-fccc6, uid: "8146815b", namespace: kube-system, labels: {app: coredns, pod-template-hash: "88pmxfsjr"}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: coredns-88pmxfsjr, uid: "353a09cf", controller: true}]}
  spec: {nodeName: ip-10-0-8-87.ec2.internal, containers: [{name: coredns, image: "example.com/coredns:1", resources: {requests: {cpu: 100m, memory: 70Mi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: coredns-88pmxfsjr-hz4gz, uid: "764940a9", namespace: kube-system, labels: {app: coredns, pod-template-hash: "88pmxfsjr"}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: coredns-88pmxfsjr, uid: "353a09cf", controller: true}]}
  spec: {nodeName: ip-10-0-36-194.ec2.internal, containers: [{name: coredns, image: "example.com/coredns:1", resources: {requests: {cpu: 100m, memory: 70Mi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: cluster-autoscaler, namespace: kube-system, uid: "877c606f"}
  spec: {replicas: 1, selector: {matchLabels: {app: cluster-autoscaler}}, template: {metadata: {labels: {app: cluster-autoscaler}}, spec: {containers: [{name: cluster-autoscaler, image: "example.com/cluster-autoscaler:1", resources: {requests: {cpu: 100m, memory: 600Mi}}}]}}}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: cluster-autoscaler-cwtxkncf9, namespace: kube-system, uid: "4afbfae4", ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: cluster-autoscaler, uid: "877c606f", controller: true}]}
  spec: {replicas: 1, selector: {matchLabels: {app: cluster-autoscaler, pod-template-hash: cwtxkncf9}}, template: {metadata: {labels: {app: cluster-autoscaler, pod-template-hash: cwtxkncf9}}, spec: {containers: [{name: cluster-autoscaler, image: "example.com/cluster-autoscaler:1", resources: {requests: {cpu: 100m, memory: 600Mi}}}]}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: cluster-autoscaler-cwtxkncf9-7r2jt, uid: "079e02da", namespace: kube-system, labels: {app: cluster-autoscaler, pod-template-hash: cwtxkncf9}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: cluster-autoscaler-cwtxkncf9, uid: "4afbfae4", controller: true}]}
  spec: {nodeName: ip-10-0-77-132.ec2.internal, containers: [{name: cluster-autoscaler, image: "example.com/cluster-autoscaler:1", resources: {requests: {cpu: 100m, memory: 600Mi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: grafana, namespace: monitoring, uid: "3fa3549b"}
  spec: {replicas: 1, selector: {matchLabels: {app: grafana}}, template: {metadata: {labels: {app: grafana}}, spec: {containers: [{name: grafana, image: "example.com/grafana:1"}]}}}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: grafana-jksrtckrs, namespace: monitoring, uid: a5be57d9, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: grafana, uid: "3fa3549b", controller: true}]}
  spec: {replicas: 1, selector: {matchLabels: {app: grafana, pod-template-hash: jksrtckrs}}, template: {metadata: {labels: {app: grafana, pod-template-hash: jksrtckrs}}, spec: {containers: [{name: grafana, image: "example.com/grafana:1"}]}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: grafana-jksrtckrs-r9jtj, uid: "011367d8", namespace: monitoring, labels: {app: grafana, pod-template-hash: jksrtckrs}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: grafana-jksrtckrs, uid: a5be57d9, controller: true}]}
  spec: {nodeName: ip-10-0-35-15.ec2.internal, containers: [{name: grafana, image: "example.com/grafana:1"}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, namespace: shop, uid: "6ac9573d"}
  spec: {replicas: 6, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "example.com/web:1", resources: {requests: {cpu: "2", memory: 6Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]}}}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: web, uid: "5280a632", namespace: shop}
  spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
  status: {currentHealthy: 6, desiredHealthy: 5, disruptionsAllowed: 1, expectedPods: 6}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: web-ccllkvj7k, namespace: shop, uid: dea5486a, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: "6ac9573d", controller: true}]}
  spec: {replicas: 6, selector: {matchLabels: {app: web, pod-template-hash: ccllkvj7k}}, template: {metadata: {labels: {app: web, pod-template-hash: ccllkvj7k}}, spec: {containers: [{name: web, image: "example.com/web:1", resources: {requests: {cpu: "2", memory: 6Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: web-ccllkvj7k-lgncn, uid: "9fc43aa5", namespace: shop, labels: {app: web, pod-template-hash: ccllkvj7k}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-ccllkvj7k, uid: dea5486a, controller: true}]}
  spec: {nodeName: ip-10-0-8-87.ec2.internal, containers: [{name: web, image: "example.com/web:1", resources: {requests: {cpu: "2", memory: 6Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: web-ccllkvj7k-xfxq2, uid: "8a1c0b42", namespace: shop, labels: {app: web, pod-template-hash: ccllkvj7k}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-ccllkvj7k, uid: dea5486a, controller: true}]}
  spec: {nodeName: ip-10-0-36-194.ec2.internal, containers: [{name: web, image: "example.com/web:1", resources: {requests: {cpu: "2", memory: 6Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: web-ccllkvj7k-2856c, uid: "7c634727", namespace: shop, labels: {app: web, pod-template-hash: ccllkvj7k}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-ccllkvj7k, uid: dea5486a, controller: true}]}
  spec: {nodeName: ip-10-0-77-132.ec2.internal, containers: [{name: web, image: "example.com/web:1", resources: {requests: {cpu: "2", memory: 6Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: web-ccllkvj7k-tqdrj, uid: "a6b56b67", namespace: shop, labels: {app: web, pod-template-hash: ccllkvj7k}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-ccllkvj7k, uid: dea5486a, controller: true}]}
  spec: {nodeName: ip-10-0-5-33.ec2.internal, containers: [{name: web, image: "example.com/web:1", resources: {requests: {cpu: "2", memory: 6Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: web-ccllkvj7k-xhnm4, uid: "d61a861c", namespace: shop, labels: {app: web, pod-template-hash: ccllkvj7k}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-ccllkvj7k, uid: dea5486a, controller: true}]}
  spec: {nodeName: ip-10-0-35-15.ec2.internal, containers: [{name: web, image: "example.com/web:1", resources: {requests: {cpu: "2", memory: 6Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: web-ccllkvj7k-t82n9, uid: "7e3684ee", namespace: shop, labels: {app: web, pod-template-hash: ccllkvj7k}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-ccllkvj7k, uid: dea5486a, controller: true}]}
  spec: {nodeName: ip-10-0-77-150.ec2.internal, containers: [{name: web, image: "example.com/web:1", resources: {requests: {cpu: "2", memory: 6Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: cart, namespace: shop, uid: ec3c9e45}
  spec: {replicas: 3, selector: {matchLabels: {app: cart}}, template: {metadata: {labels: {app: cart}}, spec: {containers: [{name: cart, image: "example.com/cart:1", resources: {requests: {cpu: 1500m, memory: 4Gi}}}]}}}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: cart, uid: "fbdfbf3f", namespace: shop}
  spec: {maxUnavailable: 1, selector: {matchLabels: {app: cart}}}
  status: {currentHealthy: 3, desiredHealthy: 2, disruptionsAllowed: 1, expectedPods: 3}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: cart-rvj2848ln, namespace: shop, uid: "646607a4", ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: cart, uid: ec3c9e45, controller: true}]}
  spec: {replicas: 3, selector: {matchLabels: {app: cart, pod-template-hash: rvj2848ln}}, template: {metadata: {labels: {app: cart, pod-template-hash: rvj2848ln}}, spec: {containers: [{name: cart, image: "example.com/cart:1", resources: {requests: {cpu: 1500m, memory: 4Gi}}}]}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: cart-rvj2848ln-tdl24, uid: "f9e6a0f7", namespace: shop, labels: {app: cart, pod-template-hash: rvj2848ln}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: cart-rvj2848ln, uid: "646607a4", controller: true}]}
  spec: {nodeName: ip-10-0-8-87.ec2.internal, containers: [{name: cart, image: "example.com/cart:1", resources: {requests: {cpu: 1500m, memory: 4Gi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: cart-rvj2848ln-jcqzg, uid: "b659d6e3", namespace: shop, labels: {app: cart, pod-template-hash: rvj2848ln}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: cart-rvj2848ln, uid: "646607a4", controller: true}]}
  spec: {nodeName: ip-10-0-36-194.ec2.internal, containers: [{name: cart, image: "example.com/cart:1", resources: {requests: {cpu: 1500m, memory: 4Gi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: cart-rvj2848ln-7l4ch, uid: "d2b0fb67", namespace: shop, labels: {app: cart, pod-template-hash: rvj2848ln}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: cart-rvj2848ln, uid: "646607a4", controller: true}]}
  spec: {nodeName: ip-10-0-77-132.ec2.internal, containers: [{name: cart, image: "example.com/cart:1", resources: {requests: {cpu: 1500m, memory: 4Gi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: checkout, namespace: shop, uid: cc4a9885, labels: {team: payments}}
  spec: {replicas: 2, selector: {matchLabels: {app: checkout}}, template: {metadata: {labels: {app: checkout, team: payments}}, spec: {containers: [{name: checkout, image: "example.com/checkout:1", resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: checkout, uid: "44b79bf0", namespace: shop}
  spec: {minAvailable: 2, selector: {matchLabels: {app: checkout}}}
  status: {currentHealthy: 2, desiredHealthy: 2, disruptionsAllowed: 0, expectedPods: 2}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: checkout-52sxt6qqj, namespace: shop, uid: "00d68048", ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: checkout, uid: cc4a9885, controller: true}]}
  spec: {replicas: 2, selector: {matchLabels: {app: checkout, pod-template-hash: "52sxt6qqj"}}, template: {metadata: {labels: {app: checkout, team: payments, pod-template-hash: "52sxt6qqj"}}, spec: {containers: [{name: checkout, image: "example.com/checkout:1", resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: checkout-52sxt6qqj-jhbzl, uid: "200e3e9c", namespace: shop, labels: {app: checkout, team: payments, pod-template-hash: "52sxt6qqj"}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: checkout-52sxt6qqj, uid: "00d68048", controller: true}]}
  spec: {nodeName: ip-10-0-8-87.ec2.internal, containers: [{name: checkout, image: "example.com/checkout:1", resources: {requests: {cpu: "2", memory: 4Gi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: checkout-52sxt6qqj-fq878, uid: "8a55b919", namespace: shop, labels: {app: checkout, team: payments, pod-template-hash: "52sxt6qqj"}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: checkout-52sxt6qqj, uid: "00d68048", controller: true}]}
  spec: {nodeName: ip-10-0-35-15.ec2.internal, containers: [{name: checkout, image: "example.com/checkout:1", resources: {requests: {cpu: "2", memory: 4Gi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: ledger, namespace: payments, uid: d184933d}
  spec: {replicas: 3, selector: {matchLabels: {app: ledger}}, template: {metadata: {labels: {app: ledger}}, spec: {containers: [{name: ledger, image: "example.com/ledger:1", resources: {requests: {cpu: "2", memory: 8Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: ledger}}}]}}}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: ledger, uid: "0647e06d", namespace: payments}
  spec: {maxUnavailable: 1, selector: {matchLabels: {app: ledger}}}
  status: {currentHealthy: 3, desiredHealthy: 2, disruptionsAllowed: 1, expectedPods: 3}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: ledger-qkwcjh4zn, namespace: payments, uid: e449bac3, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: ledger, uid: d184933d, controller: true}]}
  spec: {replicas: 3, selector: {matchLabels: {app: ledger, pod-template-hash: qkwcjh4zn}}, template: {metadata: {labels: {app: ledger, pod-template-hash: qkwcjh4zn}}, spec: {containers: [{name: ledger, image: "example.com/ledger:1", resources: {requests: {cpu: "2", memory: 8Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: ledger}}}]}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: ledger-qkwcjh4zn-w78tv, uid: "11948f12", namespace: payments, labels: {app: ledger, pod-template-hash: qkwcjh4zn}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: ledger-qkwcjh4zn, uid: e449bac3, controller: true}]}
  spec: {nodeName: ip-10-0-36-194.ec2.internal, containers: [{name: ledger, image: "example.com/ledger:1", resources: {requests: {cpu: "2", memory: 8Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: ledger}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: ledger-qkwcjh4zn-sbdc5, uid: "8d8839e9", namespace: payments, labels: {app: ledger, pod-template-hash: qkwcjh4zn}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: ledger-qkwcjh4zn, uid: e449bac3, controller: true}]}
  spec: {nodeName: ip-10-0-77-132.ec2.internal, containers: [{name: ledger, image: "example.com/ledger:1", resources: {requests: {cpu: "2", memory: 8Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: ledger}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: ledger-qkwcjh4zn-zftwl, uid: "c4ac390c", namespace: payments, labels: {app: ledger, pod-template-hash: qkwcjh4zn}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: ledger-qkwcjh4zn, uid: e449bac3, controller: true}]}
  spec: {nodeName: ip-10-0-5-33.ec2.internal, containers: [{name: ledger, image: "example.com/ledger:1", resources: {requests: {cpu: "2", memory: 8Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: ledger}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: invoices, namespace: payments, uid: "4c042869"}
  spec: {replicas: 1, selector: {matchLabels: {app: invoices}}, template: {metadata: {labels: {app: invoices}}, spec: {containers: [{name: invoices, image: "example.com/invoices:1", resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: invoices-z7gcpd7vb, namespace: payments, uid: d672c8b8, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: invoices, uid: "4c042869", controller: true}]}
  spec: {replicas: 1, selector: {matchLabels: {app: invoices, pod-template-hash: z7gcpd7vb}}, template: {metadata: {labels: {app: invoices, pod-template-hash: z7gcpd7vb}}, spec: {containers: [{name: invoices, image: "example.com/invoices:1", resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: invoices-z7gcpd7vb-p9ddw, uid: "6b04cf0b", namespace: payments, labels: {app: invoices, pod-template-hash: z7gcpd7vb}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: invoices-z7gcpd7vb, uid: d672c8b8, controller: true}]}
  spec: {nodeName: ip-10-0-8-87.ec2.internal, containers: [{name: invoices, image: "example.com/invoices:1", resources: {requests: {cpu: 500m, memory: 2Gi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: index, namespace: search, uid: db006300}
  spec: {replicas: 3, selector: {matchLabels: {app: index}}, template: {metadata: {labels: {app: index}}, spec: {containers: [{name: index, image: "example.com/index:1", resources: {requests: {cpu: "3", memory: 40Gi}}}]}}, serviceName: index, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 200Gi}}}}]}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: index, uid: "c453745b", namespace: search}
  spec: {maxUnavailable: 1, selector: {matchLabels: {app: index}}}
  status: {currentHealthy: 3, desiredHealthy: 2, disruptionsAllowed: 1, expectedPods: 3}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data-index-0, uid: "5af1ab5e", namespace: search}
  spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 200Gi}}, volumeName: pvc-f75e08f2}
  status: {phase: Bound}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: pvc-f75e08f2, uid: "31a8081a"}
  spec: {capacity: {storage: 200Gi}, accessModes: [ReadWriteOnce], storageClassName: gp3, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-0666a32ec}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a]}]}]}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: index-0, uid: "048cb235", namespace: search, labels: {app: index}, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: index, uid: db006300, controller: true}]}
  spec: {nodeName: ip-10-0-30-84.ec2.internal, containers: [{name: index, image: "example.com/index:1", resources: {requests: {cpu: "3", memory: 40Gi}}}], volumes: [{name: data, persistentVolumeClaim: {claimName: data-index-0}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data-index-1, uid: "516cfe7b", namespace: search}
  spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 200Gi}}, volumeName: pvc-1859c35c}
  status: {phase: Bound}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: pvc-1859c35c, uid: "4bfce302"}
  spec: {capacity: {storage: 200Gi}, accessModes: [ReadWriteOnce], storageClassName: gp3, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-013c300a9}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1b]}]}]}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: index-1, uid: "df81c0ec", namespace: search, labels: {app: index}, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: index, uid: db006300, controller: true}]}
  spec: {nodeName: ip-10-0-58-205.ec2.internal, containers: [{name: index, image: "example.com/index:1", resources: {requests: {cpu: "3", memory: 40Gi}}}], volumes: [{name: data, persistentVolumeClaim: {claimName: data-index-1}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data-index-2, uid: "95aa8dc1", namespace: search}
  spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 200Gi}}, volumeName: pvc-1d4cab27}
  status: {phase: Bound}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: pvc-1d4cab27, uid: "9134f0e9"}
  spec: {capacity: {storage: 200Gi}, accessModes: [ReadWriteOnce], storageClassName: gp3, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-0ea6ef21a}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1c]}]}]}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: index-2, uid: "1142d76c", namespace: search, labels: {app: index}, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: index, uid: db006300, controller: true}]}
  spec: {nodeName: ip-10-0-66-66.ec2.internal, containers: [{name: index, image: "example.com/index:1", resources: {requests: {cpu: "3", memory: 40Gi}}}], volumes: [{name: data, persistentVolumeClaim: {claimName: data-index-2}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: query, namespace: search, uid: "1121879a"}
  spec: {replicas: 2, selector: {matchLabels: {app: query}}, template: {metadata: {labels: {app: query}}, spec: {containers: [{name: query, image: "example.com/query:1", resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: query-z8pvrr57s, namespace: search, uid: a0eb6fc1, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: query, uid: "1121879a", controller: true}]}
  spec: {replicas: 2, selector: {matchLabels: {app: query, pod-template-hash: z8pvrr57s}}, template: {metadata: {labels: {app: query, pod-template-hash: z8pvrr57s}}, spec: {containers: [{name: query, image: "example.com/query:1", resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: query-z8pvrr57s-j2m9t, uid: "bcca25e1", namespace: search, labels: {app: query, pod-template-hash: z8pvrr57s}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: query-z8pvrr57s, uid: a0eb6fc1, controller: true}]}
  spec: {nodeName: ip-10-0-5-33.ec2.internal, containers: [{name: query, image: "example.com/query:1", resources: {requests: {cpu: "1", memory: 4Gi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: query-z8pvrr57s-rf8wh, uid: "81d2c84f", namespace: search, labels: {app: query, pod-template-hash: z8pvrr57s}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: query-z8pvrr57s, uid: a0eb6fc1, controller: true}]}
  spec: {nodeName: ip-10-0-30-84.ec2.internal, containers: [{name: query, image: "example.com/query:1", resources: {requests: {cpu: "1", memory: 4Gi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: etl, namespace: batch, uid: "8ab78912"}
  spec: {replicas: 4, selector: {matchLabels: {app: etl}}, template: {metadata: {labels: {app: etl}}, spec: {containers: [{name: etl, image: "example.com/etl:1", resources: {requests: {cpu: "3", memory: 5Gi}}}]}}}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: etl, uid: "fca730d2", namespace: batch}
  spec: {maxUnavailable: 1, selector: {matchLabels: {app: etl}}}
  status: {currentHealthy: 4, desiredHealthy: 3, disruptionsAllowed: 1, expectedPods: 4}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: etl-phh5gntnl, namespace: batch, uid: f9485e49, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: etl, uid: "8ab78912", controller: true}]}
  spec: {replicas: 4, selector: {matchLabels: {app: etl, pod-template-hash: phh5gntnl}}, template: {metadata: {labels: {app: etl, pod-template-hash: phh5gntnl}}, spec: {containers: [{name: etl, image: "example.com/etl:1", resources: {requests: {cpu: "3", memory: 5Gi}}}]}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: etl-phh5gntnl-b5hb2, uid: "4c05f4c4", namespace: batch, labels: {app: etl, pod-template-hash: phh5gntnl}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: etl-phh5gntnl, uid: f9485e49, controller: true}]}
  spec: {nodeName: ip-10-0-17-147.ec2.internal, containers: [{name: etl, image: "example.com/etl:1", resources: {requests: {cpu: "3", memory: 5Gi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: etl-phh5gntnl-mfwft, uid: "2077acd8", namespace: batch, labels: {app: etl, pod-template-hash: phh5gntnl}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: etl-phh5gntnl, uid: f9485e49, controller: true}]}
  spec: {nodeName: ip-10-0-17-147.ec2.internal, containers: [{name: etl, image: "example.com/etl:1", resources: {requests: {cpu: "3", memory: 5Gi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: etl-phh5gntnl-85ztv, uid: "0a411a18", namespace: batch, labels: {app: etl, pod-template-hash: phh5gntnl}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: etl-phh5gntnl, uid: f9485e49, controller: true}]}
  spec: {nodeName: ip-10-0-44-80.ec2.internal, containers: [{name: etl, image: "example.com/etl:1", resources: {requests: {cpu: "3", memory: 5Gi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: etl-phh5gntnl-dvkrm, uid: "0b6cd443", namespace: batch, labels: {app: etl, pod-template-hash: phh5gntnl}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: etl-phh5gntnl, uid: f9485e49, controller: true}]}
  spec: {nodeName: ip-10-0-44-80.ec2.internal, containers: [{name: etl, image: "example.com/etl:1", resources: {requests: {cpu: "3", memory: 5Gi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: trainer, namespace: batch, uid: e85ae784}
  spec: {replicas: 1, selector: {matchLabels: {app: trainer}}, template: {metadata: {labels: {app: trainer}, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}}, spec: {containers: [{name: trainer, image: "example.com/trainer:1", resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: trainer-pk7h2b4cz, namespace: batch, uid: "5032a185", ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: trainer, uid: e85ae784, controller: true}]}
  spec: {replicas: 1, selector: {matchLabels: {app: trainer, pod-template-hash: pk7h2b4cz}}, template: {metadata: {labels: {app: trainer, pod-template-hash: pk7h2b4cz}, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}}, spec: {containers: [{name: trainer, image: "example.com/trainer:1", resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: trainer-pk7h2b4cz-ws8xm, uid: "c40c66ad", namespace: batch, labels: {app: trainer, pod-template-hash: pk7h2b4cz}, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: trainer-pk7h2b4cz, uid: "5032a185", controller: true}]}
  spec: {nodeName: ip-10-0-89-54.ec2.internal, containers: [{name: trainer, image: "example.com/trainer:1", resources: {requests: {cpu: "2", memory: 4Gi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
