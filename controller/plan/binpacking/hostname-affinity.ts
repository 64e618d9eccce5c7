import { sum } from '../../../policies/model/collections.js';
import type { TopologyGroup } from '../state/topology-group.js';
import type { ItemCounts, PackItem } from './pack-item.js';
import type { TrialNode } from './trial-node.js';

const MAX_CHAIN = 8;

/**
 * The items with pod affinity by hostname, called followers here. A follower starts a node together with the
 * pods that it must be beside, called its anchors.
 */
export class HostnameAffinityGroup {
  private readonly followers: PackItem[];
  /** The topology groups of which a new node already holds a pod. */
  private readonly started = new Set<TopologyGroup>();

  /** The packer keeps `waiting` up to date. */
  constructor(private readonly waiting: ItemCounts) {
    this.followers = [...waiting.keys()].filter(({ hasAffinity }) => hasAffinity);
  }

  /** Whether a follower may still need this item as its anchor, so that it must not fill a gap. */
  isReserved(item: PackItem, first: PackItem): boolean {
    const follows = (follower: PackItem): boolean =>
      this.leftOf(follower) > 0 && affinitiesOf(follower).some((topology) => item.weights.has(topology));
    return first.hasAffinity && item !== first && this.followers.some(follows);
  }

  /** Puts a pod on an empty node, with its anchors and other followers. Counts it and them, or gives zero. */
  start(node: TrialNode, first: PackItem): number {
    if (!this.addWithAnchors(node, first, 0)) return 0;
    let placed = 1;
    for (const follower of first.hasAffinity ? this.followers : []) {
      const present = node.contents.get(follower) ?? 0;
      const count = Math.min(this.shareOf(follower) - present, node.headroom(follower));
      if (count > 0) node.add(follower, count);
      placed += Math.max(0, count);
    }
    return placed;
  }

  record({ contents }: TrialNode): void {
    for (const { weights } of contents.keys())
      for (const topology of weights.keys()) this.started.add(topology);
  }

  private addWithAnchors(node: TrialNode, item: PackItem, depth: number): boolean {
    const mayBeFirst = affinitiesOf(item).every(
      (topology) => topology.counts.size === 0 && !this.started.has(topology),
    );
    for (let need; (need = node.unmetAffinity(item, mayBeFirst));) {
      const anchors = depth < MAX_CHAIN ? this.anchorsOf(item, need.topology) : [];
      const anchor = anchors.find((other) => other.hasAffinity || node.headroom(other) > 0);
      if (!anchor || !this.addWithAnchors(node, anchor, depth + 1)) return false;
    }
    const fits = node.headroom(item, mayBeFirst) > 0 && (node.contents.get(item) ?? 0) < this.leftOf(item);
    if (fits) node.add(item, 1);
    return fits;
  }

  private anchorsOf(follower: PackItem, topology: TopologyGroup): PackItem[] {
    return [...this.waiting.keys()].filter((item) => item !== follower && item.weights.has(topology));
  }

  /** How many must go on each node, so that none is left when their anchors run out. */
  private shareOf(follower: PackItem): number {
    const anchors = affinitiesOf(follower).map((topology) =>
      sum(this.anchorsOf(follower, topology), (item) => this.leftOf(item)),
    );
    return Math.ceil(this.leftOf(follower) / Math.max(1, Math.min(...anchors)));
  }

  private leftOf(item: PackItem): number {
    return this.waiting.get(item) ?? 0;
  }
}

function affinitiesOf({ needs }: PackItem): TopologyGroup[] {
  return needs.filter(({ isAffinity }) => isAffinity).map(({ topology }) => topology);
}

export function hasFollowers({ contents }: TrialNode): boolean {
  return [...contents.keys()].some(({ hasAffinity }) => hasAffinity);
}
