# Written by `npm run generate` from manifests/chart. Do not edit.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: banister
  labels:
    app.kubernetes.io/name: banister
    app.kubernetes.io/version: "0.1.0"
  namespace: "banister-system"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: banister
      app.kubernetes.io/component: webhook
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: banister
  labels:
    app.kubernetes.io/name: banister
    app.kubernetes.io/version: "0.1.0"
  namespace: "banister-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: banister-webhook
  labels:
    app.kubernetes.io/name: banister
    app.kubernetes.io/version: "0.1.0"
rules:
  # The facts that rules need, and what the audit reads.
  - apiGroups: [""]
    resources: [namespaces, limitranges, nodes, pods, replicationcontrollers]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets, replicasets]
    verbs: [get, list, watch]
  # What a StatefulSet or a DaemonSet ran before, for rollbackWindow.
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [list]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [get, list, watch]
  - apiGroups: [keda.sh]
    resources: [scaledobjects]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get, list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodepools, nodeoverlays]
    verbs: [get, list, watch]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses]
    verbs: [get, list, watch]
  - apiGroups: [eks.amazonaws.com]
    resources: [nodeclasses]
    verbs: [get, list, watch]
  - apiGroups: [karpenter.azure.com]
    resources: [aksnodeclasses]
    verbs: [get, list, watch]
  - apiGroups: [karpenter.k8s.gcp]
    resources: [gcenodeclasses]
    verbs: [get, list, watch]
  - apiGroups: [banister.dev]
    resources: [guardrailpolicies, guardrailexceptions]
    verbs: [get, list, watch]
  - apiGroups: [banister.dev]
    resources: [guardrailpolicies/status, guardrailexceptions/status]
    verbs: [patch]
  # Its own two webhook configurations. RBAC cannot limit "create" by name.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    verbs: [create]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    resourceNames: [banister]
    verbs: [get, list, watch, update]
  # This role owns those configurations, so that they go when it does.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [banister-webhook]
    verbs: [get]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create]
  # For requirePDB.generate.
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [create, update, delete]
  - apiGroups: [wgpolicyk8s.io]
    resources: [policyreports, clusterpolicyreports]
    verbs: [list, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: banister-webhook
  labels:
    app.kubernetes.io/name: banister
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: banister-webhook}
subjects:
  - {kind: ServiceAccount, name: banister, namespace: "banister-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: banister-webhook
  labels:
    app.kubernetes.io/name: banister
    app.kubernetes.io/version: "0.1.0"
  namespace: "banister-system"
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [banister-tls]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: banister-webhook
  labels:
    app.kubernetes.io/name: banister
    app.kubernetes.io/version: "0.1.0"
  namespace: "banister-system"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: banister-webhook}
subjects:
  - {kind: ServiceAccount, name: banister, namespace: "banister-system"}
---
apiVersion: v1
kind: Service
metadata:
  name: banister-metrics
  labels:
    app.kubernetes.io/name: banister
    app.kubernetes.io/version: "0.1.0"
  namespace: "banister-system"
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: banister
  ports:
    - {name: webhook-metrics, port: 8080, targetPort: webhook-metrics}
---
apiVersion: v1
kind: Service
metadata:
  name: banister
  labels:
    app.kubernetes.io/name: banister
    app.kubernetes.io/version: "0.1.0"
  namespace: "banister-system"
spec:
  selector:
    app.kubernetes.io/name: banister
    app.kubernetes.io/component: webhook
  ports:
    - {name: https, port: 443, targetPort: https}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: banister
  labels:
    app.kubernetes.io/name: banister
    app.kubernetes.io/version: "0.1.0"
  namespace: "banister-system"
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: banister
      app.kubernetes.io/component: webhook
  template:
    metadata:
      labels:
        app.kubernetes.io/component: webhook
        app.kubernetes.io/name: banister
    spec:
      serviceAccountName: banister
      enableServiceLinks: false
      dnsPolicy: Default
      terminationGracePeriodSeconds: 45
      priorityClassName: "system-cluster-critical"
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - preference:
              matchExpressions:
              - key: karpenter.sh/capacity-type
                operator: NotIn
                values:
                - spot
            weight: 100
      tolerations:
        - key: CriticalAddonsOnly
          operator: Exists
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: banister
              app.kubernetes.io/component: webhook
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: banister
              app.kubernetes.io/component: webhook
      containers:
        - name: webhook
          image: "banister:0.1.0"
          imagePullPolicy: IfNotPresent
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          env:
            - {name: NODE_OPTIONS, value: --max-old-space-size=320 --max-semi-space-size=16}
          args:
            - webhook
            - --port=9443
            - --owner-cluster-role=banister-webhook
            - --timeout-seconds=5
            - --namespace=banister-system
            - "--host=::"
            - --metrics-port=8080
            - --log-level=info
          ports:
            - {name: https, containerPort: 9443}
            - {name: webhook-metrics, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: webhook-metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: webhook-metrics}
            initialDelaySeconds: 20
            timeoutSeconds: 5
            failureThreshold: 6
---
apiVersion: banister.dev/v1
kind: GuardrailPolicy
metadata:
  name: baseline
spec:
  breakGlass:
    groups:
    - banister:break-glass
  hookJobs: Warn
  incompleteChanges: Warn
  mode: Audit
  rollbackWindow: 24h
  rules:
  - name: diverse-spot
    nodePoolDiversity:
      capacityTypes:
      - spot
      minFamilies: 3
      minInstanceTypes: 15
      minZones: 2
  - name: bounded-pools
    nodePoolLimits:
      allowAcceleratorLimit: true
      required:
      - cpu
  - name: sized-pods
    podRequests:
      requests:
      - cpu
      - memory
  - name: covered-by-pdb
    requirePDB:
      gracePeriod: 2m
      minReplicas: 2
      onCreate: Warn
  - drainablePDB: {}
    name: drainable
  - name: spot-for-batch
    tolerationGate:
      allowDaemonSets: true
      allowedNamespaces:
      - batch-*
      taints:
      - effect: NoSchedule
        key: capacity-type
        value: spot
