import { describe, expect, test } from '@jest/globals';
import type { NodeClaim } from '../../policies/model/karpenter.js';
import { provision } from './provision.js';
import { snapshotOf } from '../../cli/plan/snapshot-of.js';
import { created } from './testing/builders.js';
import { faultsOf } from './testing/checker.js';
import { type Mix, mixOf } from './testing/mixes.js';
import fc from 'fast-check';

const snapshotFor = ({ pools, pods, daemonSets, nodes }: Mix, nodeClaims: NodeClaim[] = []) =>
  snapshotOf([...pools, ...pods, ...daemonSets, ...nodes], { nodeClaims });

function forMixes(numRuns: number, check: (mix: Mix) => void): void {
  const property = fc.property(fc.integer({ min: 1, max: 1e6 }), (seed) => check(mixOf(seed, true)));
  fc.assert(property, { numRuns, endOnFailure: true });
}

describe('for any mix of constraints', () => {
  test('the plan passes an independent checker', () => {
    const seen = { launched: 0, placed: 0, refused: 0 };
    forMixes(60, (mix) => {
      const snapshot = snapshotFor(mix);
      const plan = provision(snapshot);
      expect(faultsOf(mix, plan, snapshot.catalogs.get('EC2NodeClass/default')!)).toEqual([]);
      seen.launched += plan.launches.length;
      seen.placed += plan.placements.length;
      seen.refused += plan.unschedulable.length;
    });
    for (const times of Object.values(seen)) expect(times).toBeGreaterThan(30);
  }, 120_000);

  test('the plan is the same twice, and its pods stay on their claims once those exist', () => {
    forMixes(8, (mix) => {
      const snapshot = snapshotFor(mix);
      const plan = provision(snapshot);
      expect(provision(snapshotFor(mix))).toEqual(plan);

      const nodeClaims = plan.launches.map((launch, index) => created(launch, `claim-${index}`));
      const { placements } = provision(snapshotFor(mix, nodeClaims));
      const expected = plan.launches.flatMap(({ pods }, index) =>
        pods.map((pod) => ({ pod, target: `claim-${index}` })),
      );
      expect(placements).toEqual(expect.arrayContaining(expected));
    });
  }, 120_000);
});

test('the checker notices a plan that is wrong', () => {
  const mix = mixOf(1, false);
  const snapshot = snapshotFor(mix);
  const plan = provision(snapshot);
  const crammed = {
    ...plan.launches[0]!,
    instanceType: 't3.nano',
    pods: mix.pods.slice(1).map(({ metadata }) => `${mix.name}/${metadata.name}`),
  };
  const faults = faultsOf(
    mix,
    { ...plan, launches: [crammed], unschedulable: [] },
    snapshot.catalogs.get('EC2NodeClass/default')!,
  ).join('\n');
  expect(faults).toMatch(/overfull in cpu/);
  expect(faults).toMatch(/is named 0 times/);
});
