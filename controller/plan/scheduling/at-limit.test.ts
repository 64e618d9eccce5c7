import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import type { PodSpec } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { EC2_LABEL } from '../../../policies/providers/aws/labels.js';
import type { ProvisionPlan } from '../provision-plan.js';
import {
  boundTo,
  GENERAL,
  nodePool,
  oneOf,
  pendingPods,
  planFor,
  running,
  sized,
} from '../testing/builders.js';
import { spreadBy } from '../testing/workloads.js';

const requirements = [...GENERAL, oneOf(LABEL.zone, 'us-east-1a', 'us-east-1b', 'us-east-1c')];
const limited = (limits: Record<string, number | string>, name = 'default') =>
  nodePool(name, { requirements, limits });
const softlyBy = (app: string, ...keys: string[]): Partial<PodSpec> => ({
  topologySpreadConstraints: keys.flatMap(
    (key) => spreadBy(key, app, { whenUnsatisfiable: 'ScheduleAnyway' }).topologySpreadConstraints!,
  ),
});
const service = (app: string, replicas: number, keys: string[], cpu = '600m', more: Partial<PodSpec> = {}) =>
  pendingPods(app, replicas, sized(cpu, '512Mi', { ...softlyBy(app, ...keys), ...more }));
const BOTH = [LABEL.zone, LABEL.hostname];

/** How many of an app's pods each node or zone gets, most first. */
function countsOf({ launches }: ProvisionPlan, app: string, by: 'node' | 'zone'): number[] {
  const counts = new Map<unknown, number>();
  for (const launch of launches) {
    const domain = by === 'zone' ? launch.zone : launch;
    const own = launch.pods.filter((pod) => pod.startsWith(`shop/${app}-`)).length;
    if (own > 0) counts.set(domain, (counts.get(domain) ?? 0) + own);
  }
  return [...counts.values()].sort((a, b) => b - a);
}

test.each<Record<string, number | string>>([{ cpu: 14 }, { memory: '30Gi' }, { nodes: 6 }])(
  'under %j the spread over nodes gives way, and the one over zones holds',
  (limits) => {
    const plan = planFor([limited(limits), service('web', 18, BOTH)]);
    expect(plan.unschedulable).toEqual([]);
    expect(countsOf(plan, 'web', 'zone')).toEqual([6, 6, 6]);
    expect(countsOf(plan, 'web', 'node')[0]).toBe(3);
  },
);

test('two nodes are two zones', () => {
  const plan = planFor([limited({ nodes: 2 }), service('web', 10, [LABEL.zone])]);
  expect(countsOf(plan, 'web', 'zone')).toEqual([5, 5]);
});

test('preferred anti-affinity gives way as a spread does', () => {
  const podAffinityTerm = { topologyKey: LABEL.hostname, labelSelector: { matchLabels: { app: 'web' } } };
  const podAntiAffinity = {
    preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 50, podAffinityTerm }],
  };
  const plan = planFor([
    limited({ nodes: 5 }),
    service('web', 20, [], '1', { affinity: { podAntiAffinity } }),
  ]);
  expect(countsOf(plan, 'web', 'node')).toEqual([4, 4, 4, 4, 4]);
});

test("a small workload keeps all of its spread beside a large one's", () => {
  const plan = planFor([
    limited({ cpu: 24 }),
    service('large', 30, [LABEL.hostname]),
    service('small', 3, BOTH, '100m'),
  ]);
  expect(plan.unschedulable).toEqual([]);
  expect(countsOf(plan, 'small', 'zone')).toEqual([1, 1, 1]);
  expect(plan.notes.filter(({ pod }) => pod.includes('small'))).toEqual([]);
});

test('each pool gives up only what its own limit needs', () => {
  const inPool = (name: string) =>
    service(name, 24, [LABEL.hostname], '1', { nodeSelector: { [LABEL.nodePool]: name } });
  const pools = [limited({ nodes: 2 }, 'tight'), limited({ nodes: 12 }, 'loose'), limited({}, 'free')];
  const plan = planFor([pools, inPool('tight'), inPool('loose'), inPool('free')]);
  expect(['tight', 'loose', 'free'].map((app) => countsOf(plan, app, 'node')[0])).toEqual([12, 2, 1]);
});

test('a preference for large nodes goes without taking a spread with it', () => {
  const preference = { matchExpressions: [oneOf(EC2_LABEL.cpu, '16')] };
  const nodeAffinity = { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference }] };
  const greedy = service('greedy', 1, [], '1', { affinity: { nodeAffinity }, priority: 10 });
  const pinned = service('pinned', 1, [], '1', { nodeSelector: { [LABEL.instanceType]: 'm5.large' } });
  const plan = planFor([limited({ cpu: 16 }), greedy, pinned, service('web', 6, [LABEL.zone])]);
  expect(plan.unschedulable).toEqual([]);
  expect(countsOf(plan, 'web', 'zone')).toEqual([2, 2, 2]);
});

test('zones are kept where the limit is too small in any case', () => {
  const plan = planFor([limited({ cpu: 48 }), service('web', 200, BOTH)]);
  expect(200 - plan.unschedulable.length).toBeGreaterThanOrEqual(72);
  expect(countsOf(plan, 'web', 'zone')).toHaveLength(3);
});

test('a zone spread that the limit cannot hold still leaves the nodes in different zones', () => {
  const plan = planFor([limited({ cpu: 12 }), service('web', 90, [LABEL.zone], '300m')]);
  expect(countsOf(plan, 'web', 'zone').length).toBeGreaterThan(1);
});

test.each([[[]], [[LABEL.hostname]]])(
  'pods of high priority that spread by %j all run before others',
  (keys) => {
    const important = service('important', 9, keys, '1', { priority: 1000 });
    const plan = planFor([limited({ cpu: 16 }), important, service('filler', 200, [], '100m')]);
    expect(plan.unschedulable.filter(({ pod }) => pod.includes('important'))).toEqual([]);
    expect(countsOf(plan, 'important', 'node').length).toBeGreaterThan(keys.length);
  },
);

test('half-empty nodes do not take the room that the next replicas need', () => {
  const pods = service('web', 19, BOTH, '500m');
  const first = planFor([limited({ cpu: 16 }), pods.slice(0, 16)]);
  const nodes = first.launches.flatMap((launch, index) => running(launch, `n${index}`));
  const bound = pods.map((pod) => {
    const index = first.launches.findIndex((launch) => launch.pods.includes(`shop/${pod.metadata.name}`));
    return index < 0 ? pod : boundTo(`n${index}`, pod);
  });
  expect(countsOf(first, 'web', 'zone')).toEqual([6, 5, 5]);
  expect(planFor([limited({ cpu: 16 }), nodes, bound]).unschedulable).toEqual([]);
});

test('no pod waits for a preference, if all could run without any', () => {
  const anyService = fc.record({
    replicas: fc.integer({ min: 1, max: 14 }),
    cpu: fc.constantFrom('200m', '500m', '1', '1500m'),
    keys: fc.subarray(BOTH),
  });
  const anyLimit = fc.oneof(
    fc.record({ cpu: fc.integer({ min: 8, max: 40 }) }),
    fc.record({ nodes: fc.integer({ min: 1, max: 8 }) }),
  );
  let eased = 0;
  const property = fc.property(
    fc.array(anyService, { minLength: 1, maxLength: 3 }),
    anyLimit,
    (services, limits) => {
      const planWith = (keep: boolean) =>
        planFor([
          limited(limits),
          ...services.map(({ replicas, cpu, keys }, index) =>
            service(`app${index}`, replicas, keep ? keys : [], cpu),
          ),
        ]);
      fc.pre(planWith(false).unschedulable.length === 0);
      const plan = planWith(true);
      expect(plan.unschedulable).toEqual([]);
      eased += Number(plan.notes.length > 0);
    },
  );
  fc.assert(property, { numRuns: 25 });
  expect(eased).toBeGreaterThan(3);
}, 120_000);
