import type { Pod } from '../../../policies/model/kubernetes.js';
import { labelValue } from '../../../policies/model/requirements.js';
import { bump, getOrAdd, groupBy } from '../collections.js';
import { CONSTRAINTS } from '../constraints/index.js';
import { Supply } from '../supply/supply.js';
import { type Daemon, daemonsOf, missingDaemons } from './daemons.js';
import type { StateNode } from './state-node.js';
import { PodGroup } from './pod-group.js';
import { hostsThatMayFit, indexRooms, type RoomIndex } from './room-index.js';
import type { Size } from './room.js';
import { signatureOf } from './signature.js';
import type { Snapshot } from './snapshot.js';
import { Tallies } from './tally.js';

/**
 * A snapshot, indexed for placing pods. Plans change it in place and can undo what they did, so a what-if
 * costs as much as the pods that it moves. One piece of work may use it at a time.
 */
export class Cluster {
  /** Those of the snapshot. Hosts that a plan launches are found only by name and by room. */
  readonly nodes: StateNode[] = [];
  readonly tallies = new Tallies();
  readonly daemons: readonly Daemon[];
  private readonly planned: StateNode[] = [];
  private readonly byName = new Map<string, StateNode>();
  private readonly classes = new Map<string, PodGroup>();
  private readonly domains = new Map<string, Map<string | undefined, StateNode[]>>();
  private readonly journal: (() => void)[] = [];
  private rooms?: RoomIndex;
  private launchable?: Supply;

  constructor(readonly snapshot: Snapshot) {
    this.daemons = daemonsOf(this);
  }

  /** What the pools can launch. It is worked out only when something needs it. */
  get supply(): Supply {
    return (this.launchable ??= new Supply(this));
  }

  get plannedCount(): number {
    return this.planned.length;
  }

  /** By the name of its claim or of its node. */
  nodeNamed(name: string): StateNode | undefined {
    return this.byName.get(name);
  }

  groupOf(pod: Pod): PodGroup {
    const signature = signatureOf(pod);
    let podClass = this.classes.get(signature);
    if (!podClass) {
      this.classes.set(signature, (podClass = new PodGroup(this.classes.size, pod)));
      this.tallies.addClass(podClass);
      for (const constraint of CONSTRAINTS) constraint.mark?.(podClass, this);
    }
    return podClass;
  }

  *hostsWithRoom(size: Size): Generator<StateNode, void, void> {
    for (const hosts of [hostsThatMayFit((this.rooms ??= indexRooms(this.nodes)), size), this.planned]) {
      for (const host of hosts) if (!host.isGone && host.available.fit(size) > 0) yield host;
    }
  }

  /** The values of a label among the hosts that stay and that `counts` accepts. */
  domainsOf(key: string, counts: (host: StateNode) => boolean): Set<string> {
    const domainOf = (host: StateNode): string | undefined => labelValue(host.labels, key);
    const byDomain = getOrAdd(this.domains, key, () => groupBy(this.nodes, domainOf));
    const found = new Set<string>();
    for (const [domain, hosts] of [...byDomain, ...groupBy(this.planned, domainOf)]) {
      if (domain !== undefined && hosts.some((host) => !host.isGone && counts(host))) found.add(domain);
    }
    return found;
  }

  /** While reading the snapshot: adds one of its hosts. */
  add(host: StateNode): void {
    this.nodes.push(host);
    this.byName.set(host.name, host);
    if (host.node?.metadata.name) this.byName.set(host.node.metadata.name, host);
  }

  /** While reading the snapshot: records a pod where it runs. */
  bind(host: StateNode, pod: Pod): void {
    host.pods.push(pod);
    this.count(host, this.groupOf(pod), 1);
  }

  /** Keeps room for the DaemonSet pods that a host has yet to get. */
  expectDaemons(host: StateNode): void {
    for (const { podClass } of missingDaemons(this.daemons, host)) this.occupy(host, podClass, 1);
  }

  /** Ends the reading: all that follows can be undone, back to here at most. */
  seal(): void {
    this.journal.length = 0;
    this.rooms = indexRooms(this.nodes);
  }

  occupy(host: StateNode, podClass: PodGroup, count: number): void {
    this.count(host, podClass, count);
    this.onUndo(() => this.count(host, podClass, -count));
  }

  remove(host: StateNode): void {
    if (host.isGone) return;
    const setGone = (isGone: boolean): void => {
      host.isGone = isGone;
      for (const [podClass, count] of host.podGroups) this.tally(host, podClass, isGone ? -count : count);
    };
    setGone(true);
    this.onUndo(() => setGone(false));
  }

  launch(host: StateNode): void {
    this.planned.push(host);
    this.byName.set(host.name, host);
    this.onUndo(() => {
      this.planned.pop();
      this.byName.delete(host.name);
    });
    this.expectDaemons(host);
  }

  onUndo(undo: () => void): void {
    this.journal.push(undo);
  }

  /** Gives a function that undoes every change made from now on. */
  checkpoint(): () => void {
    const { length } = this.journal;
    return () => {
      while (this.journal.length > length) this.journal.pop()?.();
    };
  }

  private count(host: StateNode, podClass: PodGroup, count: number): void {
    host.available.take(podClass.size, count);
    bump(host.podGroups, podClass, count);
    bump(podClass.hosts, host, count);
    if (!host.isGone) this.tally(host, podClass, count);
  }

  private tally(host: StateNode, podClass: PodGroup, count: number): void {
    for (const [tally, weight] of podClass.weights) tally.add(host, weight * count);
  }
}
