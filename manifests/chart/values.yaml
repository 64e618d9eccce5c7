image:
  # The image is in no public registry. Build the Dockerfile, push it to yours, and name it here.
  repository: banister
  # The chart's appVersion if empty.
  tag: ""
  # sha256:..., used instead of the tag.
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Created by the first install, and yours from then on: no upgrade changes it and no uninstall deletes it.
initialPolicy:
  enabled: true
  # Also the policy's name.
  preset: baseline
  mode: Audit

crds:
  # Install and upgrade the CRDs that no one else has installed. Karpenter's kinds come only with the controller.
  install: true

replicas: 2
logLevel: info
priorityClassName: system-cluster-critical
# For clusters whose API server cannot reach pod addresses. Each replica then needs a node of its own.
hostNetwork: false
podAnnotations: {}
podLabels: {}
nodeSelector: {}
affinity:
  nodeAffinity:
    # Only preferred, so that it also runs in a cluster that is all spot.
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        preference:
          matchExpressions:
            - {key: karpenter.sh/capacity-type, operator: NotIn, values: [spot]}
tolerations:
  - key: CriticalAddonsOnly
    operator: Exists
serviceAccount:
  annotations: {}

# As in Karpenter's chart. Both the webhook and the controller size nodes by them.
settings:
  # Network interfaces that give pods no address, as with custom networking. 0 if empty.
  reservedENIs: ""
  # The share of an instance's memory that its node does not see. 0.075 if empty.
  vmMemoryOverheadPercent: ""

webhook:
  port: 9443
  metricsPort: 8080
  timeoutSeconds: 5
  # Never sent to the webhook, like kube-system and Banister's own namespace.
  excludeNamespaces: []
  # Write the audit's findings as PolicyReports, where their CRDs exist.
  policyReports: true
  # Let the webhook write PodDisruptionBudgets. It does so only under a rule with requirePDB.generate.
  generatePDBs: true
  tls:
    # banister: issued and rotated by Banister. cert-manager: by cert-manager. secret: your own.
    source: banister
    # For "secret": holds tls.crt, tls.key and ca.crt, for banister.NAMESPACE.svc.
    secretName: ""
    # For "cert-manager": an issuer that fills in ca.crt. If empty, the chart makes a private CA.
    issuerRef: {}
  clientCertificate:
    # A ConfigMap with ca.crt. If set, only callers with a certificate from that CA are answered.
    caConfigMap: ""
    # If not empty, the certificate's common name must be one of these.
    names: []
  # More ClusterRole rules, such as list on the custom kinds that cel rules name.
  extraRules: []
  extraArgs: []
  env: []
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 512Mi}

controller:
  enabled: false
  # observe: say what it would do. active: launch and terminate nodes.
  mode: observe
  cloud: aws
  # Required with the controller on.
  clusterName: ""
  interruptionQueue: ""
  # Replace a spot node when EC2 recommends rebalancing it. It needs the queue.
  replaceOnRebalance: false
  # Otherwise the AWS SDK finds the region.
  region: ""
  metricsPort: 8081
  # In the shared pod, for the probe that stops an upgrade whose controller does not start.
  startupPort: 8082
  # Run in a Deployment and ServiceAccount of its own. Otherwise both containers share all credentials.
  separate: false
  # Used only when separate.
  serviceAccount:
    annotations: {}
  extraArgs: []
  env: []
  resources:
    requests: {cpu: 250m, memory: 640Mi}
    limits: {memory: 1Gi}

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  alerts: false
  # A ConfigMap that Grafana's dashboard sidecar picks up.
  dashboard: false
  # Added to all three, for the selectors of your Prometheus and Grafana.
  labels: {}
