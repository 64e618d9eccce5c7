import { describe, expect, test } from '@jest/globals';
import { ANNOTATION } from '../model/labels.js';
import { pod, pool, workload } from '../testing/objects.js';
import { admitsUpdate, outcome } from '../testing/pools.js';
import { checked } from '../testing/worlds.js';

const annotations = (value) => ({ [ANNOTATION.doNotDisrupt]: value });
const annotated = (value) => pod({}, { annotations: annotations(value) });

test.each([
  [{}, 'true', 'namespace "shop" may not set it'],
  [{}, 'false', 'pass'],
  [{ allowedNamespaces: ['sh*'] }, 'true', 'pass'],
  [{ allowedNamespaces: ['sh*'] }, 'True', 'protects nothing'],
  [{ allowedNamespaces: ['batch'], maxDuration: '4h' }, '1h', 'may not set it'],
  [{ allowedNamespaceSelector: { matchLabels: { a: 'b' } } }, 'true', 'unknown'],
  [{ maxDuration: '4h' }, '240m', 'pass'],
  [{ maxDuration: '4h' }, '241m', 'for 4h1m, longer than 4h'],
])('%j on %j', (params, value, expected) => {
  expect(outcome({ doNotDisrupt: params }, annotated(value))).toContain(expected);
});

test("a Job's deadline ends the protection", () => {
  const job = (activeDeadlineSeconds) => {
    const object = workload({ kind: 'Job' });
    object.spec.template.metadata.annotations = annotations('true');
    return { ...object, spec: { ...object.spec, activeDeadlineSeconds } };
  };
  expect(outcome({ doNotDisrupt: { maxDuration: '1h' } }, job(3600))).toBe('pass');
  expect(outcome({ doNotDisrupt: { maxDuration: '1h' } }, job(undefined))).toContain('without end');
});

test('annotating a running pod is judged', () => {
  expect(admitsUpdate({ doNotDisrupt: {} }, pod(), annotated('true'))).toBe(false);
});

test('a pool needs leave to annotate its nodes', () => {
  const pinned = pool('db');
  pinned.spec.template.metadata.annotations = annotations('true');
  expect(outcome({ doNotDisrupt: {} }, pinned)).toContain('keeps every node');
  expect(outcome({ doNotDisrupt: { allowedNodePools: ['db'] } }, pinned)).toBe('pass');
});

describe('what only seems to protect', () => {
  const RULE = { doNotDisrupt: { maxDuration: '4h', allowedNodePools: ['db'] } };
  const EVICT = 'karpenter.sh/do-not-evict';
  const SAFE = 'cluster-autoscaler.kubernetes.io/safe-to-evict';
  const actions = (object) => checked(RULE, object).findings.map(({ action }) => action);
  const poolWith = (outer, inner) => {
    const object = pool('db');
    Object.assign(object.metadata, outer);
    Object.assign(object.spec.template.metadata, inner);
    return object;
  };

  test.each([
    [EVICT, 'true'],
    ['karpenter.sh/do-not-consolidate', 'true'],
    [SAFE, 'false'],
    ['karpenter.sh/do-not-distrupt', 'true'],
    ['karpenter.sh/doNotDisrupt', 'true'],
    ['karpenter.sh/dont-disrupt', 'true'],
    ['karpenter.sh/do-not-disruption', 'true'],
    ['karpenter.k8s.aws/do-not-disrupt', 'true'],
    ['karpentr.sh/do-not-disrupt', 'true'],
    ['do-not-disrupt', 'true'],
  ])('%s: %s warns, on a pod and on a pool', (key, value) => {
    const metadata = { annotations: { [key]: value } };
    expect([actions(pod({}, metadata)), actions(poolWith({}, metadata))]).toEqual([['warn'], ['warn']]);
    expect(outcome(RULE, pod({}, metadata))).toContain(
      'put karpenter.sh/do-not-disrupt: "4h" in metadata.annotations',
    );
  });

  test.each([
    [{ [SAFE]: 'true' }],
    [{ [EVICT]: 'false' }],
    [{ [EVICT]: 'true', [SAFE]: 'false', ...annotations('1h') }],
    [{ 'example.com/do-not-disrupt': 'true', 'karpenter.sh/nodepool-hash': '1' }],
  ])('%j is left alone', (written) => {
    expect(outcome(RULE, pod({}, { annotations: written }))).toBe('pass');
  });

  const real = annotations('true');
  const { spec, ...job } = workload({ kind: 'Job' });
  test.each([
    ['a label on a pod', pod({}, { labels: real }), 'metadata.labels'],
    ['a label on a workload', workload({ meta: { labels: real } }), 'metadata.labels'],
    [
      "a CronJob's Job",
      { ...job, kind: 'CronJob', spec: { jobTemplate: { metadata: { annotations: real }, spec } } },
      'spec.jobTemplate.metadata.annotations',
    ],
    ['the pool itself', poolWith({ annotations: real }, {}), 'metadata.annotations'],
    ["a label of a pool's nodes", poolWith({}, { labels: real }), 'spec.template.metadata.labels'],
    [
      'a duration on nodes',
      poolWith({}, { annotations: annotations('1h') }),
      'spec.template.metadata.annotations',
    ],
  ])('%s warns', (_, object, place) => {
    expect(checked(RULE, object).findings).toMatchObject([
      { action: 'warn', path: `${place}["${ANNOTATION.doNotDisrupt}"]` },
    ]);
  });

  test('a bad value on a pod is still denied', () => {
    expect(actions(annotated('yes'))).toEqual(['deny']);
  });

  test('a namespace that may not protect its pods is not told to', () => {
    expect(outcome({ doNotDisrupt: {} }, pod({}, { annotations: { [EVICT]: 'true' } }))).toContain(
      'Remove it: namespace "shop" may not set',
    );
  });
});
