// A cluster in memory, on a virtual clock. It is the `Stage` of the real move logic.
import { NO_GUARDRAILS } from '../../../../policies/engine/guardrails.js';
import { DISRUPTED_TAINT } from '../../../../policies/model/taints.js';
import { catalogFor } from '../../../../policies/providers/aws/catalog.js';
import { embeddedMarket } from '../../../../policies/providers/aws/market.js';
import { DEFAULT_TIMINGS } from '../../../operator/timings.js';
import { EMPTY_LEDGER, ledgerData, parseLedger } from '../../../plan/disruption/ledger.js';
import { snapshotOf } from '../../../plan/state/snapshot-of.js';
import { finish } from '../../../plan/work.js';
import type { Stage } from '../stage.js';

export const START = Date.parse('2027-01-04T00:00:00Z');

export const iso = (time: number) => new Date(time).toISOString();
export const isTrue = (object, type: string) =>
  object.status?.conditions?.some((each) => each.type === type && each.status === 'True') ?? false;

function merged(record = {}, changes = {}) {
  return Object.fromEntries(Object.entries({ ...record, ...changes }).filter(([, value]) => value !== null));
}

/** Objects are replaced, never changed, as in a watch cache. Pods are all in the namespace `shop`. */
export class MemoryCluster implements Stage {
  time = START;
  timings = { ...DEFAULT_TIMINGS };
  guardrails = NO_GUARDRAILS;
  readonly catalog = catalogFor(embeddedMarket());
  readonly pools = new Map();
  readonly claims = new Map();
  readonly nodes = new Map();
  readonly pods = new Map();
  readonly workloads = new Map();
  readonly budgets = new Map();
  daemonSets = [];
  /** By offering key, and by pod key: until when. */
  readonly avoided = new Map<string, number>();
  readonly nominations = new Map<string, { target: string; until: number }>();
  readonly started = [];
  readonly told = [];
  evictions = 0;
  /** Called before each write of the move logic and of the drain. */
  observer: (write: string, object?) => void = () => {};

  private stored = ledgerData(EMPTY_LEDGER);
  private readonly onNodes = new Map<string, Set<string>>();
  private serial = 0;

  now = () => this.time;
  exclusively = (task) => task();
  run = async (work) => finish<never>(work);
  deployments = () => [...this.workloads.values()];
  claim = (name: string) => this.claims.get(name);
  nodeOf = (claim) => this.nodes.get(claim.status?.nodeName);
  podsOn = (name: string) => [...(this.onNodes.get(name) ?? [])].map((pod) => this.pods.get(pod));
  fetchPodsOn = async (name: string) => this.podsOn(name);
  readLedger = async () => parseLedger(this.stored);
  onPlan = () => {};
  onFailure = () => {};
  onStart = (move) => void this.started.push({ ...move, at: this.time });
  tell = (ref, _type, reason, message) => void this.told.push({ ...ref, reason, message });

  snapshot() {
    const current = [...this.nominations].filter(([, { until }]) => until > this.time);
    return snapshotOf([], {
      now: this.time,
      pods: [...this.pods.values()],
      nodes: [...this.nodes.values()],
      nodeClaims: [...this.claims.values()],
      nodePools: [...this.pools.values()],
      pdbs: [...this.budgets.values()],
      daemonSets: this.daemonSets,
      catalogs: new Map([['default', this.catalog]]),
      unavailable: new Set([...this.avoided].filter(([, until]) => until > this.time).map(([key]) => key)),
      nominations: new Map(current.map(([pod, { target }]) => [pod, target])),
      guardrails: this.guardrails,
    }) as never;
  }

  async writeLedger(ledger) {
    this.observer('ledger', ledger);
    this.stored = ledgerData(ledger);
  }

  async setTainted(node, isTainted: boolean) {
    this.observer(isTainted ? 'taint' : 'untaint', node);
    const others = node.spec.taints.filter(({ key }) => key !== DISRUPTED_TAINT.key);
    const taints = isTainted ? [...others, DISRUPTED_TAINT] : others;
    this.nodes.set(node.metadata.name, { ...node, spec: { ...node.spec, taints } });
  }

  async createClaim({ nodeClaim: claim, pods }) {
    this.observer('launch', claim);
    const name = claim.metadata.name ?? this.unique(claim.metadata.generateName);
    this.claims.set(name, {
      ...claim,
      metadata: { ...claim.metadata, name, creationTimestamp: iso(this.time) },
    });
    for (const pod of pods) this.nominations.set(pod, { target: name, until: Infinity });
  }

  async annotateClaim({ metadata: { name } }, changes) {
    this.observer('annotate', this.claim(name));
    this.changeClaim(name, { annotations: merged(this.claim(name).metadata.annotations, changes) });
  }

  async deleteClaim({ metadata: { name } }) {
    if (this.claim(name).metadata.deletionTimestamp) return;
    this.observer('delete', this.claim(name));
    this.changeClaim(name, { deletionTimestamp: iso(this.time) });
  }

  async relabelPod({ metadata: { name } }, changes) {
    const pod = this.pods.get(name);
    this.observer('relabel', pod);
    const labels = merged(pod.metadata.labels, changes.labels);
    const annotations = merged(pod.metadata.annotations, changes.annotations);
    const ownerReferences = labels['pod-template-hash'] ? ownersOf(labels.app) : undefined;
    this.putPod({ ...pod, metadata: { ...pod.metadata, labels, annotations, ownerReferences } });
  }

  /** As the Eviction API does, it takes one off the budget. */
  async evict(pod) {
    const budget = this.budgets.get(pod.metadata.labels.app);
    if (budget && isTrue(pod, 'Ready')) {
      const { disruptionsAllowed, currentHealthy } = budget.status;
      if (disruptionsAllowed <= 0) return false;
      const status = {
        ...budget.status,
        disruptionsAllowed: disruptionsAllowed - 1,
        currentHealthy: currentHealthy - 1,
      };
      this.budgets.set(budget.metadata.name, { ...budget, status });
    }
    this.observer('evict', pod);
    this.evictions++;
    this.removePod(pod);
    return true;
  }

  unique(prefix: string): string {
    return `${prefix}${(this.serial++).toString(36).padStart(8, '0')}`;
  }

  changeClaim(name: string, metadata: object, status: object = {}) {
    const claim = this.claim(name);
    this.claims.set(name, {
      ...claim,
      metadata: { ...claim.metadata, ...metadata },
      status: { ...claim.status, ...status },
    });
  }

  putPod(pod) {
    const { name } = pod.metadata;
    const { nodeName } = pod.spec;
    this.pods.set(name, pod);
    if (!nodeName || this.onNodes.get(nodeName)?.has(name)) return;
    this.onNodes.set(nodeName, (this.onNodes.get(nodeName) ?? new Set<string>()).add(name));
    this.podsChanged(pod);
  }

  removePod(pod) {
    this.pods.delete(pod.metadata.name);
    this.onNodes.get(pod.spec.nodeName)?.delete(pod.metadata.name);
    this.podsChanged(pod);
  }

  private podsChanged({ metadata, spec }) {
    this.nominations.delete(`shop/${metadata.name}`);
    const claimName = this.nodes.get(spec.nodeName)?.metadata.annotations.claim;
    if (this.claims.has(claimName)) this.changeClaim(claimName, {}, { lastPodEventTime: iso(this.time) });
  }
}

export function ownersOf(app: string) {
  return [{ apiVersion: 'apps/v1', kind: 'ReplicaSet', name: `${app}-5d8f`, uid: app, controller: true }];
}
