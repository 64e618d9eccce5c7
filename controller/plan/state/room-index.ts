import type { StateNode } from './state-node.js';
import type { Size } from './room.js';

/** A run of hosts, with the most that any of them had free when it was built. Room never grows past that. */
export interface RoomIndex {
  cpu: number;
  memory: number;
  hosts: readonly StateNode[];
  halves: RoomIndex[];
}

const LEAF_HOSTS = 8;

/** Nodes that are ready come first, and among them the fullest, so that the emptiest can be removed. */
export function indexRooms(hosts: readonly StateNode[]): RoomIndex {
  const usable = hosts.filter((host) => !host.isGone && host.available.pods > 0);
  usable.sort(
    (a, b) => Number(b.isInitialized) - Number(a.isInitialized) || a.available.cpu - b.available.cpu,
  );
  return build(usable);
}

function build(hosts: readonly StateNode[]): RoomIndex {
  const middle = Math.ceil(hosts.length / 2);
  const halves = hosts.length > LEAF_HOSTS ? [build(hosts.slice(0, middle)), build(hosts.slice(middle))] : [];
  const rooms = halves.length > 0 ? halves : hosts.map(({ available: room }) => room);
  return {
    cpu: Math.max(0, ...rooms.map(({ cpu }) => cpu)),
    memory: Math.max(0, ...rooms.map(({ memory }) => memory)),
    hosts: halves.length > 0 ? [] : hosts,
    halves,
  };
}

/** Skips the runs of hosts in which none can have room. */
export function* hostsThatMayFit(index: RoomIndex, size: Size): Generator<StateNode, void, void> {
  const pending = [index];
  for (let run = pending.pop(); run; run = pending.pop()) {
    if (run.cpu < size.cpu || run.memory < size.memory) continue;
    yield* run.hosts;
    pending.push(...run.halves.toReversed());
  }
}
