// The queries for one namespace. Each takes the `max` of a container's series, never their sum: a restart, a
// second scrape job and a second replica of Prometheus each add a series for the same usage.

/** Labels by which a shared store commonly tells clusters apart. */
export const CLUSTER_LABELS = ['cluster', 'cluster_name', 'k8s_cluster_name', 'kubernetes_cluster'];

const CPU_METRIC = 'container_cpu_usage_seconds_total';
export const MEMORY_METRIC = 'container_memory_working_set_bytes';

/** PromQL reads JSON's escapes, but refuses half a surrogate pair and a bare U+FFFD. */
export function literal(text: string): string {
  return JSON.stringify(text.replace(/\p{Surrogate}/gu, '\uFFFD')).replaceAll('\uFFFD', '\\ufffd');
}

/** Each span is in seconds. */
export class Queries {
  private readonly scope: string;
  /** Without the series of the whole pod and of its sandbox. */
  private readonly containers: string;

  constructor(namespace: string, labels: Record<string, string> = {}) {
    const matchers: [string, string][] = [['namespace', namespace], ...Object.entries(labels)];
    this.scope = matchers.map(([name, value]) => `${name}=${literal(value)}`).join(',');
    this.containers = `${this.scope},container!="",container!="POD"`;
  }

  /** In millicores. `rate` reads low for a container that ran for a part of the span, and `deriv` across a reset. */
  cpu(span: number): string {
    const samples = `${CPU_METRIC}{${this.containers}}[${span}s]`;
    const both = `rate(${samples}) or label_replace(deriv(${samples}), "function", "deriv", "", "")`;
    return `round(1000 * max by (pod, container) (${both}))`;
  }

  /** Over raw samples: a subquery would step over a short peak. */
  peakMemory(span: number): string {
    const peak = `max_over_time(${MEMORY_METRIC}{${this.containers}}[${span}s])`;
    return `max by (pod, container, ${CLUSTER_LABELS.join(', ')}) (${peak})`;
  }

  oomKills(span: number): string {
    const signs = [
      `kube_pod_container_status_last_terminated_reason{${this.scope},reason="OOMKilled"}`,
      `kube_pod_container_status_terminated_reason{${this.scope},reason="OOMKilled"}`,
      `container_oom_events_total{${this.containers}}`,
    ];
    return `max by (pod, container) (${signs.map((it) => `max_over_time(${it}[${span}s]) > 0`).join(' or ')})`;
  }

  owners(span: number): string {
    const owners = `kube_pod_owner{${this.scope},owner_is_controller!="false"}`;
    return `max by (pod, owner_kind, owner_name) (max_over_time(${owners}[${span}s]))`;
  }
}
