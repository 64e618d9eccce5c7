import { expect, test } from '@jest/globals';
import { MINUTE } from '../../../policies/model/duration.js';
import { ANNOTATION, LABEL } from '../../../policies/model/labels.js';
import type { NoticeKind } from '../../providers/cloud.js';
import { disruptClaim } from '../disruption/advance.js';
import { oversizedNode } from '../disruption/testing/scenes.js';
import { interrupt } from './interruptions.js';

/** A node with three replicas and no PDB, in a pool whose budget allows nothing. */
async function noticedNode() {
  const poolOptions = { disruption: { budgets: [{ nodes: '0' }] } };
  const simulation = await oversizedNode({ poolOptions, replicas: 3 });
  const { cluster } = simulation;
  const [name] = cluster.claims.keys();
  const avoided: string[] = [];
  const notify = (kind: NoticeKind) =>
    interrupt(cluster, cluster.claim(name), kind, (key) => avoided.push(key));
  return { simulation, cluster, name, avoided, notify };
}

test.each([
  ['SpotInterruption', 'SpotInterrupted', 3, ['spot']],
  ['ReservationInterruption', 'CapacityReservationInterrupted', 3, ['reserved']],
  ['InstanceStop', 'InstanceStopping', 3, []],
  ['InstanceTermination', 'InstanceTerminating', 3, []],
  ['ScheduledChange', 'InstanceUnhealthy', 1, []],
] as const)(
  '%s replaces the node with the event %s, evicting %i at once',
  async (kind, event, atOnce, lost) => {
    const { simulation, cluster, name, avoided, notify } = await noticedNode();
    const { [LABEL.instanceType]: type, [LABEL.zone]: zone } = cluster.claim(name).metadata.labels;
    expect(await notify(kind)).toMatchObject({ nodeClaim: name, reason: 'Interrupted' });
    expect(cluster.told).toMatchObject([{ nodeClaim: name, reason: event }]);
    expect(avoided).toEqual(lost.map((capacityType) => `${type}/${zone}/${capacityType}`));
    expect(await notify(kind)).toBeUndefined();

    await simulation.step();
    expect(cluster.evictions).toBe(atOnce);
    await simulation.runFor(5 * MINUTE);
    expect([cluster.claims.has(name), simulation.isAtRest]).toEqual([false, true]);
  },
);

test.each([
  ['InstanceStop', 3, ['InstanceStopping']],
  ['InstanceTermination', 3, []],
  ['ScheduledChange', 1, ['InstanceUnhealthy']],
] as const)(
  'after %s, a drain under way keeps its reason and evicts %i at once',
  async (kind, atOnce, events) => {
    const { simulation, cluster, name, notify } = await noticedNode();
    await disruptClaim(cluster, cluster.claim(name), 'Drifted');
    await notify(kind);
    expect(cluster.claim(name).metadata.annotations[ANNOTATION.disruptionReason]).toBe('Drifted');
    expect(cluster.told.map(({ reason }) => reason)).toEqual(events);
    await simulation.step();
    expect(cluster.evictions).toBe(atOnce);
  },
);
