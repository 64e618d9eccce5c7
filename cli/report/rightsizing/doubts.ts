// Gathers what went wrong in each namespace, and says each cause once.
import { append, getOrAdd } from '../../../policies/model/collections.js';
import { count, listSome, quote } from '../../../policies/model/wording.js';
import { QueryError } from './prometheus.js';
import { MEMORY_METRIC } from './promql.js';
import type { NamespaceUsage } from './usage.js';

export class Doubts {
  /** The namespaces, by cause. */
  private readonly failed = new Map<string, string[]>();
  private readonly partial = new Map<string, string[]>();
  private readonly empty: string[] = [];
  private readonly clusters = new Map<string, Set<string>>();

  note(namespace: string, read: NamespaceUsage | QueryError): void {
    if (read instanceof QueryError) {
      const hint = read.kind === 'timeout' ? ' (see --prometheus-timeout and --window)' : '';
      return append(this.failed, read.message + hint, namespace);
    }
    if (!read.hasSeries) this.empty.push(namespace);
    for (const warning of read.warnings) append(this.partial, warning, namespace);
    for (const [label, values] of read.clusters)
      for (const value of values) getOrAdd(this.clusters, label, () => new Set()).add(value);
  }

  sentences(server: string, namespaces: number): string[] {
    const said: string[] = [];
    if (this.failed.size > 0)
      said.push(
        `${server} failed for ${where(this.failed)}, where no requests are recommended: ${causes(this.failed)}.`,
      );
    if (this.partial.size > 0)
      said.push(
        `${server} may have left out data of ${where(this.partial)}. It said ${causes(this.partial)}.`,
      );
    if (namespaces > 0 && this.empty.length === namespaces)
      said.push(
        `${server} has no ${MEMORY_METRIC} for these namespaces in the window, so no requests are recommended. ` +
          'It must scrape cAdvisor, and keep the labels namespace, pod and container.',
      );
    for (const [label, values] of this.clusters) {
      if (values.size === 1) continue;
      said.push(
        `${server} mixes the usage of several clusters: ${label} is ${listSome([...values].sort().map(quote))}. ` +
          `Choose one with --prometheus-label ${label}=NAME.`,
      );
    }
    return said;
  }
}

function where(byCause: Map<string, string[]>): string {
  const names = [...new Set([...byCause.values()].flat())].sort();
  return `${count(names.length, 'namespace')} (${listSome(names)})`;
}

const causes = (byCause: Map<string, string[]>): string => listSome([...byCause.keys()].sort());
