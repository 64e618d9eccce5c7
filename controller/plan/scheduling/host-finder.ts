import { append } from '../collections.js';
import type { Cluster } from '../state/cluster.js';
import type { StateNode } from '../state/state-node.js';
import type { Meter } from '../work.js';
import type { Stage } from './demand.js';

const STEPS_FOR_A_HOST = 4;

/** Finds room for one class on the hosts that there are, looking at each host about once. */
export class HostFinder {
  private readonly unseen: Iterator<StateNode, void>;
  /** Hosts with room, by their domains. A spread may close those now and open them again later. */
  private readonly byDomains = new Map<string, StateNode[]>();

  constructor(
    cluster: Cluster,
    private readonly stage: Stage,
    private readonly meter: Meter,
    private readonly accepts?: (host: StateNode) => boolean,
  ) {
    this.unseen = cluster.hostsWithRoom(stage.podClass.size);
  }

  /** A host, and how many of the pods it can take. */
  next(): { host: StateNode; count: number } | undefined {
    for (const hosts of this.byDomains.values()) {
      while (hosts[0] && this.roomOn(hosts[0]) === 0) hosts.shift();
      const found = hosts[0] && this.offer(hosts[0]);
      if (found) return found;
    }
    for (let step = this.unseen.next(); !step.done; step = this.unseen.next()) {
      const host = step.value;
      this.meter.spend(STEPS_FOR_A_HOST);
      if (this.roomOn(host) === 0 || !this.stage.suits(host) || this.accepts?.(host) === false) continue;
      append(
        this.byDomains,
        this.stage.domainRules.map(({ tally }) => tally.domainOf(host)).join('\n'),
        host,
      );
      const found = this.offer(host);
      if (found) return found;
    }
    return undefined;
  }

  private roomOn(host: StateNode): number {
    return Math.min(
      host.available.fit(this.stage.podClass.size),
      this.stage.headroom(host, this.stage.nodeRules),
    );
  }

  private offer(host: StateNode): { host: StateNode; count: number } | undefined {
    const count = Math.min(this.roomOn(host), this.stage.headroom(host, this.stage.domainRules));
    return count > 0 ? { host, count } : undefined;
  }
}
