import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { find } from '../../controller/plan/state/snapshot.js';
import { nodePool, oneOf, pendingPods, sized } from '../../controller/plan/testing/builders.js';
import { Dice } from '../../controller/plan/testing/workloads.js';
import { LABEL } from '../../policies/model/labels.js';
import { keyOf } from '../../policies/model/objects.js';
import { outcomeOf } from '../plan/outcome.js';
import { RemedyTester } from './advice.js';
import { isTrue } from './testing/fact-checker.js';
import { follow } from './testing/reader.js';
import { type Scene, snapshotOfScene, troubledScene } from './testing/troubles.js';

/** `TEST_RUNS=2000` looks further. */
const RUNS = Number(process.env.TEST_RUNS ?? 25);
const TIMEOUT = 10_000 * RUNS;
/** An explanation that is not known to be enough may lead to another. */
const MOST_ROUNDS = 6;

function forSeeds(check: (seed: number) => string[]): void {
  const property = fc.property(
    fc.integer({ min: 1, max: 1e6 }),
    (seed) => void expect(check(seed)).toEqual([]),
  );
  fc.assert(property, { numRuns: RUNS, endOnFailure: true });
}

function falseReasons(scene: Scene, reword = (reason: string) => reason, seen = new Set<string>()): string[] {
  const snapshot = snapshotOfScene(scene);
  const plan = outcomeOf(snapshot);
  const distinct = new Map(plan.unschedulable.map((report) => [report.pools, report]));
  return [...distinct.values()].flatMap(({ pod: key, pools = [] }) =>
    pools.flatMap(({ nodePool: name, code, reason }) => {
      const facts = { snapshot, plan, pod: find(snapshot.pods, key)!, pool: find(snapshot.nodePools, name)! };
      seen.add(code);
      return isTrue(reword(reason), facts) ? [] : [`${key} in ${name}: ${reword(reason)}`];
    }),
  );
}

/** Follows what `explain` says of one pool. Gives what went wrong, if the pod does not get a node. */
function followAdvice(
  scene: Scene,
  key: string,
  poolName: string,
  reword = (step: string) => step,
): string[] {
  const told: string[] = [];
  const { app } = scene.pods.find((pod) => keyOf(pod) === key)!.metadata.labels!;
  const pods = scene.pods.filter(({ metadata }) => metadata.labels!.app === app);
  const pool = scene.pools.find(({ metadata }) => metadata.name === poolName)!;
  for (let round = 0, wasEnough = false; ; round++) {
    const snapshot = snapshotOfScene(scene);
    const report = outcomeOf(snapshot).unschedulable.find(({ pod }) => pod === key);
    if (!report) return [];
    const refusal = report.pools!.find(({ nodePool }) => nodePool === poolName)!;
    if (wasEnough || round === MOST_ROUNDS)
      return [`${key} in ${poolName}: ${told.join(' ')} Still: ${refusal.reason}`];
    const { reason, steps, isEnough } = new RemedyTester(snapshot).adviceFor([key], [refusal])[0]!;
    const advice = `${reason}. ${steps.join(' ')}`;
    if (told.includes(advice)) return [`${key} in ${poolName}: it changed nothing to follow: ${advice}`];
    told.push(advice);
    wasEnough = isEnough;
    try {
      follow(steps.map(reword), { scene, pool, pods, reason });
    } catch (error) {
      return [`${key} in ${poolName}: ${(error as Error).message}`];
    }
  }
}

test(
  'every figure in a reason is true of the snapshot',
  () => {
    const codes = new Set<string>();
    forSeeds((seed) => falseReasons(troubledScene(seed), undefined, codes));
    expect(codes.size).toBeGreaterThanOrEqual(6);
  },
  TIMEOUT,
);

test(
  'doing what an explanation suggests places the pod',
  () => {
    let followed = 0;
    forSeeds((seed) => {
      const scene = troubledScene(seed);
      const { unschedulable } = outcomeOf(snapshotOfScene(scene));
      if (unschedulable.length === 0) return [];
      const dice = new Dice(seed);
      const { pod, pools } = dice.pick(unschedulable);
      followed++;
      return followAdvice(scene, pod, dice.pick(pools!).nodePool);
    });
    expect(followed).toBeGreaterThan(RUNS / 2);
  },
  TIMEOUT,
);

test('the checks notice a wrong figure, and advice that falls short', () => {
  const scene = (): Scene => ({
    pools: [
      nodePool('small', { limits: { cpu: 2 }, requirements: [oneOf(LABEL.instanceType, 'm5.2xlarge')] }),
    ],
    pods: pendingPods('api', 1, sized('4', '1Gi')),
    daemonSets: [],
    nodes: [],
    soldOut: [],
    missingClasses: [],
  });
  expect(falseReasons(scene())).toEqual([]);
  for (const [right, wrong] of [
    ['of 2', 'of 3'],
    ['has 2', 'has 1'],
    ['takes 8', 'takes 4'],
  ])
    expect(falseReasons(scene(), (reason) => reason.replace(right!, wrong!))).toHaveLength(1);
  expect(followAdvice(scene(), 'shop/api-0', 'small')).toEqual([]);
  expect(followAdvice(scene(), 'shop/api-0', 'small', (step) => step.replace('to 8', 'to 7'))).toHaveLength(
    1,
  );
});
