import { expect, test } from '@jest/globals';
import { guardrailsOf } from '../engine/guardrails.js';
import { EC2_LABEL } from '../providers/aws/labels.js';
import { requirement, workload } from '../testing/objects.js';
import { admitsUpdate, GENERAL_PURPOSE, outcome, poolWith, SPOT, types } from '../testing/pools.js';
import { worldOf } from '../testing/worlds.js';

const judged = (params, ...requirements) => outcome({ nodePoolInstances: params }, poolWith(...requirements));

test.each([
  [{}, GENERAL_PURPOSE, 'of bare metal'],
  [{}, [types('m5.large', 'm5.metal', 'g5.xlarge')], 'pass'],
  [
    { metal: 'Deny' },
    [types('m5.large', 'm5.metal')],
    'Add karpenter.k8s.aws/instance-size NotIn ["metal"]: that leaves 1.',
  ],
  [{ metal: 'Allow' }, [], 'with accelerators'],
  [{ metal: 'Allow' }, [requirement(EC2_LABEL.gpuCount, 'Gt', '0')], 'pass'],
  [{ accelerators: 'Deny' }, [types('inf2.xlarge')], 'Choose other instance types.'],
  [
    { categories: ['m'] },
    [types('m5.large', 't3.large')],
    '1 instance type outside the categories m (t3.large)',
  ],
  [
    { maxNodePrice: 0.096 },
    [SPOT, types('m5.large', 'm5.xlarge')],
    'up to $0.192 (m5.xlarge). Add karpenter.k8s.aws/instance-cpu Lt 4: that leaves 1.',
  ],
  [{ maxNodePrice: 1 }, [types('p9.48xlarge')], 'unknown'],
])('%j on %j', (params, requirements, expected) => {
  expect(judged(params, ...requirements)).toContain(expected);
});

test('the suggested price fix passes', () => {
  const params = { maxNodePrice: 2, metal: 'Allow' };
  const [, bound] = /instance-cpu Lt (\d+)/.exec(judged(params, ...GENERAL_PURPOSE));
  expect(judged(params, ...GENERAL_PURPOSE, requirement(EC2_LABEL.cpu, 'Lt', bound))).toBe('pass');
});

test('narrowing names the workloads that it strands', () => {
  const container = { name: 'app', resources: { limits: { 'nvidia.com/gpu': 1 } } };
  const others = [workload({ name: 'train', spec: { containers: [container] } }), workload()];
  expect(outcome({ nodePoolInstances: { metal: 'Allow' } }, poolWith(), others)).toContain(
    'That strands Deployment "train" in shop, which no other NodePool takes.',
  );
});

test('narrowing that another rule would refuse is not advised', () => {
  const rules = [
    { nodePoolInstances: { metal: 'Deny' } },
    { name: 'diverse', nodePoolDiversity: { minInstanceTypes: 2 } },
  ];
  expect(outcome(rules, poolWith(types('m5.large', 'm5.metal')))).toContain(
    'Choose other instance types: only leaving these out would break rule "diverse".',
  );
});

test('a broad pool may narrow, but not widen', () => {
  const [broad, broader] = [poolWith(...GENERAL_PURPOSE), poolWith()];
  expect(admitsUpdate({ nodePoolInstances: {} }, broader, broad)).toBe(true);
  expect(admitsUpdate({ nodePoolInstances: {} }, broad, broader)).toBe(false);
});

test('tells the planner', () => {
  const world = worldOf({ nodePoolInstances: { maxNodePrice: 2 } });
  expect(guardrailsOf(world).poolBounds(poolWith())).toMatchObject([{ maxNodePrice: 2 }]);
});
