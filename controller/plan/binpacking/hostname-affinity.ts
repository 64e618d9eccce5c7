// A pod with affinity by hostname, called a follower here, is packed as one item with the pods that it must be
// beside, called its anchors. The packer then places such a bundle as it does any pod.
import { append, bump, sum } from '../../../policies/model/collections.js';
import type { TopologyGroup } from '../state/topology-group.js';
import type { Work } from '../work.js';
import { chooseNode, type PackingContext } from './choose-node.js';
import { bundleOf, type ItemCounts, type PackItem } from './pack-item.js';

const MAX_CHAIN = 8;

/** Gives the bundles, and the pods that are in none. */
export function* bundleFollowers(items: ItemCounts, context: PackingContext): Work<ItemCounts> {
  const bundler = new Bundler(items, context);
  for (const item of items.keys())
    while (item.isFollower && bundler.bundle(item)) if (context.meter.isPauseDue()) yield;
  return bundler.left;
}

class Bundler {
  readonly left: ItemCounts;
  private readonly followers = new Map<TopologyGroup, PackItem[]>();
  private readonly anchors = new Map<TopologyGroup, PackItem[]>();
  /** The topology groups of which some bundle holds a pod. */
  private readonly started = new Set<TopologyGroup>();

  constructor(
    items: ItemCounts,
    private readonly context: PackingContext,
  ) {
    this.left = new Map(items);
    for (const item of items.keys()) {
      const followed = new Set(affinitiesOf(item));
      for (const topology of followed) append(this.followers, topology, item);
      for (const topology of item.weights.keys())
        if (!followed.has(topology)) append(this.anchors, topology, item);
    }
  }

  /** Makes bundles of one kind for a follower, and says whether it could. */
  bundle(first: PackItem): boolean {
    const members: ItemCounts = new Map();
    if (!this.fits(members, [[first, 1]]) || !this.addWithAnchors(members, first, [])) return false;
    // Followers that cannot join these need anchors of their own, so these make do with fewer.
    const rivals = this.addFollowers(members, 1);
    if (rivals > 0) this.addFollowers(members, 1 + rivals);
    const isOnlyOne = [...members.keys()].flatMap(affinitiesOf).some((each) => !this.anchors.has(each));
    const possible = [...members].map(([item, count]) => Math.floor(this.leftOf(item) / count));
    const copies = isOnlyOne ? 1 : Math.min(...possible);
    const bundle = bundleOf(members);
    for (const [item, count] of members) bump(this.left, item, -count * copies);
    for (const topology of bundle.weights.keys()) this.started.add(topology);
    this.left.set(bundle, copies);
    return true;
  }

  /** `waiting` has the followers that this item is an anchor for. They join after it. */
  private addWithAnchors(members: ItemCounts, item: PackItem, waiting: [PackItem, number][]): boolean {
    const chain: [PackItem, number][] = [...waiting, [item, 1]];
    for (const topology of affinitiesOf(item)) {
      if (holds(members, topology) || this.mayBeFirst(item, topology)) continue;
      const anchors = chain.length < MAX_CHAIN ? this.anchors.get(topology) : undefined;
      const anchor = anchors?.find((other) => this.fits(members, [...chain, [other, 1]]));
      if (!anchor || !this.addWithAnchors(members, anchor, chain)) return false;
    }
    bump(members, item, 1);
    return true;
  }

  /** kube-scheduler lets the first pod with affinity to its own kind go anywhere. */
  private mayBeFirst({ weights }: PackItem, topology: TopologyGroup): boolean {
    const hasOthers = topology.counts.size > 0 || this.started.has(topology) || this.anchors.has(topology);
    return weights.has(topology) && !hasOthers;
  }

  /** Says how many kinds of follower had no place. The loop also visits the members that it adds. */
  private addFollowers(members: ItemCounts, kinds: number): number {
    const tried = new Set<PackItem>();
    for (const { weights } of members.keys()) {
      for (const follower of [...weights.keys()].flatMap((topology) => this.followers.get(topology) ?? [])) {
        if (!this.left.has(follower) || !affinitiesOf(follower).every((each) => holds(members, each)))
          continue;
        tried.add(follower);
        this.addShare(members, follower, kinds);
      }
    }
    return [...tried].filter((follower) => !members.has(follower)).length;
  }

  /** Adds as many as must go with each anchor for none to be left over, or else as many as fit. */
  private addShare(members: ItemCounts, follower: PackItem, kinds: number): void {
    const anchors = affinitiesOf(follower).map((each) =>
      sum(this.anchors.get(each) ?? [], (item) => this.leftOf(item)),
    );
    const share = Math.ceil(this.leftOf(follower) / Math.max(1, Math.floor(Math.min(...anchors) / kinds)));
    let [least, most] = [0, Math.min(share, follower.maxPerNode) - (members.get(follower) ?? 0)];
    for (let count = most; least < most; count = Math.ceil((least + most) / 2)) {
      if (this.fits(members, [[follower, count]])) least = count;
      else most = count - 1;
    }
    bump(members, follower, least);
  }

  /** Whether there are so many pods left, and one new node could hold them all. */
  private fits(members: ItemCounts, more: [PackItem, number][]): boolean {
    const all = new Map(members);
    for (const [item, count] of more) bump(all, item, count);
    if (more.some(([item]) => (all.get(item) ?? 0) > this.leftOf(item))) return false;
    const bundle = bundleOf(all);
    return chooseNode(bundle, new Map([[bundle, 1]]), this.context) !== undefined;
  }

  private leftOf(item: PackItem): number {
    return this.left.get(item) ?? 0;
  }
}

function affinitiesOf({ needs }: PackItem): TopologyGroup[] {
  return needs.filter(({ isAffinity }) => isAffinity).map(({ topology }) => topology);
}

function holds(members: ItemCounts, topology: TopologyGroup): boolean {
  return [...members.keys()].some(({ weights }) => weights.has(topology));
}
