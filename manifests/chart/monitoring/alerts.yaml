# A Prometheus rule file. It expects the jobs banister-webhook and banister-controller.
# "runbook" names a section of docs/runbooks.md.
groups:
  - name: banister-webhook
    rules:
      - alert: BanisterWebhookDown
        expr: absent(up{job="banister-webhook"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No webhook replica answers. Changes that an Enforce rule covers are refused.
          runbook: the-webhook-is-down

      - alert: BanisterWebhookFailing
        expr: |
          sum(rate(banister_admission_requests_total{job="banister-webhook", result="error"}[5m]))
            / sum(rate(banister_admission_requests_total{job="banister-webhook"}[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: More than 1% of admissions end in an error inside the webhook.
          runbook: the-webhook-is-down

      # Sees what the webhook cannot: TLS and network faults. Needs the API server's own metrics.
      - alert: BanisterWebhookUnreachable
        expr: |
          sum(rate(apiserver_admission_webhook_rejection_count{name=~".+[.]banister[.]dev", error_type="calling_webhook_error"}[5m])) > 0
            or sum(rate(apiserver_admission_webhook_fail_open_count{name=~".+[.]banister[.]dev"}[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The API server's calls to the webhook fail.
          runbook: the-webhook-is-down

      - alert: BanisterWebhookSlow
        expr: |
          histogram_quantile(0.99,
            sum by (le) (rate(banister_admission_duration_seconds_bucket{job="banister-webhook"}[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One admission in a hundred takes more than 250 ms.
          runbook: the-webhook-is-down

      # A replica that is cut off stays ready, so no probe shows this.
      - alert: BanisterWebhookStale
        expr: max by (resource) (banister_cache_silent_seconds{job="banister-webhook"}) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A webhook replica cannot watch {{ $labels.resource }}, and judges by what it last saw.
          runbook: the-webhook-is-down

      - alert: BanisterCertificateNearExpiry
        expr: |
          min by (certificate) (banister_certificate_expiry_timestamp_seconds{job="banister-webhook"}) - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.certificate }} certificate expires within a week and has not been renewed.
          runbook: the-webhook-is-down

      - alert: BanisterEnforcementOff
        expr: max(banister_enforcement_enabled{job="banister-webhook"}) == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The emergency switch has kept enforcement off for an hour.
          runbook: the-webhook-is-down

      # Alertmanager routes by "namespace", so that label is the violator's. _cluster and _other get none.
      # The window bridges a change of leader, when no replica has the gauge.
      - alert: BanisterNamespaceViolations
        expr: |
          label_replace(
            max by (object_namespace, mode) (max_over_time(banister_audit_namespace_violations{job="banister-webhook", mode!="Audit"}[10m])) > 0,
            "namespace", "$1", "object_namespace", "([^_].*)")
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Objects in {{ $labels.object_namespace }} have broken rules in {{ $labels.mode }} mode for an hour.
          runbook: stored-objects-break-a-rule

  - name: banister-controller
    rules:
      - alert: BanisterControllerDown
        expr: absent(karpenter_cluster_state_synced{job="banister-controller"} == 1)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No controller has a current view of the cluster. No nodes are launched or removed.
          runbook: a-pod-stays-pending

      # increase() extrapolates, so it is rounded. The offset leaves out a pod that is under 15 minutes old.
      - alert: BanisterControllerFailing
        expr: |
          max by (pod) (round(increase(banister_controller_restarts_total{job="banister-controller"}[15m]))) > 2
            or max by (pod) (
              karpenter_cluster_state_synced{job="banister-controller"} == 0
                and max_over_time(karpenter_cluster_state_synced{job="banister-controller"}[15m]) == 0
                and karpenter_cluster_state_synced{job="banister-controller"} offset 15m
                and on () karpenter_cluster_state_synced{job="banister-controller"} == 1)
        labels: {severity: warning}
        annotations:
          summary: The controller in pod {{ $labels.pod }} keeps restarting, or has not been ready for 15 minutes.
          runbook: an-upgrade-does-not-finish

      # The window bridges a change of leader, when no replica has the gauge.
      - alert: BanisterCrdDeleted
        expr: max(max_over_time(banister_kept_nodes{job="banister-controller"}[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: The NodeClaim or NodePool CRD was deleted, and {{ $value }} nodes run on with no NodeClaim.
          runbook: a-crd-was-deleted

      # A busy cluster always has some pod whose node is on its way.
      - alert: BanisterPodsPending
        expr: max by (reason) (banister_pending_pods{job="banister-controller", reason!~"NodeStarting|WouldLaunch"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Pods have had no node in sight for 15 minutes ({{ $labels.reason }}).
          runbook: a-pod-stays-pending

      - alert: BanisterNodeClassUnusable
        expr: max by (nodepool, reason) (banister_delay_seconds{job="banister-controller", reason=~"NodeClass.+"}) > 600
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.nodepool }} has had no usable node class for {{ $value | humanizeDuration }} ({{ $labels.reason }}).
          runbook: a-node-fails-to-launch-or-join

      # A node that does not join is replaced after 15 minutes, so look over a window.
      - alert: BanisterNodeNotJoining
        expr: |
          max by (nodepool) (max_over_time(banister_delay_seconds{job="banister-controller", reason="NodeNotFound"}[12m])) > 600
        labels: {severity: warning}
        annotations:
          summary: An instance of pool {{ $labels.nodepool }} ran for {{ $value | humanizeDuration }} without joining the cluster.
          runbook: a-node-fails-to-launch-or-join

      - alert: BanisterNodeNotInitialized
        expr: |
          max by (nodepool, reason) (banister_delay_seconds{job="banister-controller", reason=~"NodeNotReady|StartupTaintsExist|ResourceNotRegistered"}) > 600
        labels: {severity: warning}
        annotations:
          summary: A node of pool {{ $labels.nodepool }} joined {{ $value | humanizeDuration }} ago, and is still not usable ({{ $labels.reason }}).
          runbook: a-node-fails-to-launch-or-join

      # Pods count as NodeStarting whenever a launch is tried again, and other pods' launches may succeed.
      - alert: BanisterNoCapacity
        expr: |
          max by (nodepool) (banister_delay_seconds{job="banister-controller", reason="NoCapacity"}) > 0
            or max(max_over_time(banister_pending_pods{job="banister-controller", reason="NoCapacity"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The cloud has had no capacity for some launches for 15 minutes.
          runbook: a-node-fails-to-launch-or-join

      - alert: BanisterDrainHeld
        expr: |
          max by (nodepool, reason) (banister_delay_seconds{job="banister-controller", reason=~"Draining|AwaitingVolumeDetachment|TerminationFailed"}) > 3600
        labels: {severity: warning}
        annotations:
          summary: A node of pool {{ $labels.nodepool }} has been held back from termination for {{ $value | humanizeDuration }} ({{ $labels.reason }}).
          runbook: consolidation-hurts-or-stalls

      - alert: BanisterTooFewSpotTypes
        expr: |
          sum(banister_blocked_hourly_dollars{job="banister-controller", reason="TooFewSpotTypes"})
            > 0.1 * sum(banister_hourly_spend_dollars{job="banister-controller"})
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Over a tenth of the bill is kept because spot nodes have fewer than 15 cheaper instance types to move to.
          runbook: consolidation-hurts-or-stalls

      - alert: BanisterCloudErrors
        expr: sum by (method) (increase(karpenter_cloudprovider_errors_total{job="banister-controller"}[10m])) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The cloud keeps failing {{ $labels.method }} calls.
          runbook: a-node-fails-to-launch-or-join

      - alert: BanisterInterruptionQueueFailing
        expr: sum(increase(banister_interruption_poll_failures_total{job="banister-controller"}[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The interruption queue cannot be read, so spot nodes end without being drained.
          runbook: a-spot-storm

      - alert: BanisterSchedulingSlow
        expr: |
          histogram_quantile(0.9,
            sum by (le) (rate(karpenter_scheduler_scheduling_duration_seconds_bucket{job="banister-controller"}[10m]))) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One plan in ten takes more than 5 s.
          runbook: a-pod-stays-pending

      - alert: BanisterDisruptionStorm
        expr: |
          sum by (nodepool) (increase(karpenter_nodeclaims_terminated_total{job="banister-controller"}[15m])) > 5
            and sum by (nodepool) (increase(karpenter_nodeclaims_terminated_total{job="banister-controller"}[15m]))
              > 0.3 * max by (nodepool) (max_over_time(karpenter_nodepools_usage{job="banister-controller", resource_type="nodes"}[15m]))
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.nodepool }} lost more than five nodes, and more than 30% of its size, in 15 minutes.
          runbook: consolidation-hurts-or-stalls

      - alert: BanisterPoolNearLimit
        expr: |
          max by (nodepool, resource_type) (karpenter_nodepools_usage{job="banister-controller"})
            / max by (nodepool, resource_type) (karpenter_nodepools_limit{job="banister-controller"} > 0) > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.nodepool }} uses more than 90% of its {{ $labels.resource_type }} limit.
          runbook: a-cost-runaway

      # A back-off ends for each retry, so look over a window.
      - alert: BanisterPoolBackingOff
        expr: max by (nodepool) (max_over_time(banister_nodepool_backing_off{job="banister-controller"}[20m])) == 1
        labels: {severity: warning}
        annotations:
          summary: Nodes of pool {{ $labels.nodepool }} keep failing to join, so its launches are held back.
          runbook: a-node-fails-to-launch-or-join
