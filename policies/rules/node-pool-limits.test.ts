import { describe, expect, test } from '@jest/globals';
import { judge } from '../engine/judge.js';
import { mutate } from '../engine/mutate.js';
import { EC2_LABEL } from '../providers/aws/labels.js';
import { pool, requirement } from '../testing/objects.js';
import { admitsUpdate, outcome, types } from '../testing/pools.js';
import { checked, problemsOf, worldOf } from '../testing/worlds.js';

const RULE = { nodePoolLimits: { required: ['cpu'], max: { cpu: '4000', memory: '16Ti' } } };
const limited = (limits, more = {}) => pool('p', { limits, ...more });

test.each([
  [undefined, 'spec.limits.cpu: missing. Set it to the most that the pool may ever hold, at most 4000.'],
  [{}, 'spec.limits.cpu: missing.'],
  [{ cpus: '100' }, 'spec.limits.cpu: missing; found "cpus". Rename it to "cpu".'],
  [{ CPU: '100' }, 'found "CPU"'],
  [{ cpu: '5k' }, 'is 5k, above the most allowed, 4000'],
  [{ cpu: '4000001m' }, 'above the most allowed'],
  [{ cpu: 1, memory: '17Ti' }, 'spec.limits.memory: is 17Ti'],
  [{ cpu: 1, memory: '1000' }, '1000 means 1000 bytes, so no node fits under it. Add a unit, as in 1000Gi.'],
  [{ cpu: '-1' }, 'not a quantity of zero or more'],
  [{ cpu: 4000, memory: '16384Gi' }, 'pass'],
  [{ cpu: '0', memory: 0 }, 'pass'],
])('limits of %j', (limits, expected) => {
  expect(outcome(RULE, limited(limits))).toContain(expected);
});

test('a static pool needs nodes instead', () => {
  expect(outcome(RULE, limited({ nodes: '5' }, { replicas: 3 }))).toBe('pass');
  expect(outcome(RULE, limited(undefined, { replicas: 0 }))).toContain('spec.limits.nodes: missing');
});

test('a name on the prototype is still missing', () => {
  expect(outcome({ nodePoolLimits: { required: ['constructor'] } }, limited({}))).toContain('missing');
});

test.each([
  [undefined, undefined, true],
  [undefined, { cpu: '9000' }, true],
  [{ cpu: '9000' }, { cpu: '8000' }, true],
  [{ cpu: '9000' }, { cpu: '9001' }, false],
  [{ cpu: '9000' }, undefined, false],
  [{ cpu: '10' }, undefined, false],
])('an update from %j to %j is admitted: %s', (before, after, expected) => {
  expect(admitsUpdate(RULE, limited(before), limited(after))).toBe(expected);
});

describe('a limit on accelerators', () => {
  const GPUS = { 'nvidia.com/gpu': '4' };
  const NEURON = { 'aws.amazon.com/neuron': 2 };
  const judged = (limits, requirements, params = {}) =>
    outcome(
      { nodePoolLimits: { allowAcceleratorLimit: true, ...params } },
      limited(limits, { requirements }),
    );

  test.each([
    [GPUS, [types('g5.xlarge', 'p5.48xlarge')], 'pass'],
    [NEURON, [types('inf2.xlarge')], 'pass'],
    [{ ...GPUS, ...NEURON }, [types('g5.xlarge', 'inf2.xlarge')], 'pass'],
    [GPUS, [types('g5.xlarge', 'm5.large')], 'does not bound 1 instance type with none (m5.large)'],
    [GPUS, [types('g4ad.xlarge')], 'does not bound 1 instance type'],
    [GPUS, [requirement(EC2_LABEL.gpuName, 'In', 'l4')], 'does not bound 5 instance types with none (g6f.'],
    [GPUS, [], 'does not bound'],
    [{ 'nvidia.com/gpu': 'many' }, [types('g5.xlarge')], 'spec.limits.cpu: missing. Set'],
    [{ gpu: 4 }, [types('g5.xlarge')], 'spec.limits.cpu: missing. Set'],
    [GPUS, [types('g9.xlarge')], 'unknown'],
    [GPUS, [types('g5.xlarge', 'm9z.large')], 'spec.limits.cpu: missing'],
  ])('%j on %j', (limits, requirements, expected) => {
    expect(judged(limits, requirements)).toContain(expected);
  });

  test('is no way round max', () => {
    expect(judged(GPUS, [types('g5.xlarge')], { max: { cpu: 16 } })).toBe('pass');
    expect(judged(GPUS, [types('g5.xlarge')], { max: { cpu: 15 } })).toContain('allows up to 16');
  });

  test('may not be outgrown by an update', () => {
    const [before, after] = [['g5.xlarge'], ['g5.xlarge', 'm5.large']].map((names) =>
      limited(GPUS, { requirements: [types(...names)] }),
    );
    expect(admitsUpdate({ nodePoolLimits: { allowAcceleratorLimit: true } }, before, after)).toBe(false);
  });

  test('counts only where the rule says so', () => {
    expect(outcome(RULE, limited(GPUS, { requirements: [types('g5.xlarge')] }))).toContain('cpu: missing');
  });
});

describe('defaults', () => {
  const FILLING = { nodePoolLimits: { defaults: { cpu: 100, nodes: '20' } } };
  const mutated = (object, operation = 'CREATE') => mutate({ operation, object }, worldOf(FILLING));

  test('fill in only what is missing, once', () => {
    const { after, allowed } = checked(FILLING, limited({ nodes: 0 }));
    expect([after.spec.limits, allowed]).toEqual([{ cpu: '100', nodes: 0 }, true]);
    expect(mutated(after).changes).toEqual([]);
  });

  test('give a static pool only nodes', () => {
    expect(mutated(limited(undefined, { replicas: 2 })).object.spec.limits).toEqual({ nodes: '20' });
  });

  test('never cap a running pool', () => {
    expect(mutated(limited(undefined), 'UPDATE').changes).toEqual([]);
  });

  test.each(['many', 3, ['cpu'], false])('leave limits of %j for the schema to refuse', (limits) => {
    expect(mutated(limited(limits)).changes).toEqual([]);
  });

  test('must be within max', () => {
    expect(problemsOf({ nodePoolLimits: { max: { cpu: 10 }, defaults: { cpu: 11 } } }).join()).toContain(
      'nodePoolLimits.defaults.cpu: is above the max of 10',
    );
  });
});

test('replacing a pool with the file that was once given a default says why it is not given again', () => {
  const request = { operation: 'UPDATE', object: limited(undefined), oldObject: limited({ cpu: '100' }) };
  expect(judge(request, worldOf({ nodePoolLimits: { defaults: { cpu: '100' } } })).findings).toMatchObject([
    { action: 'deny', fix: expect.stringContaining('only to a new pool') },
  ]);
});
