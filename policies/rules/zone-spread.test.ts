import { describe, expect, test } from '@jest/globals';
import { mutate } from '../engine/mutate.js';
import { LABEL } from '../model/labels.js';
import { autoscaler, ownedBy, pod, workload } from '../testing/objects.js';
import { outcome } from '../testing/pools.js';
import { checked, worldOf } from '../testing/worlds.js';

const term = (topologyKey, app = 'api') => ({ topologyKey, labelSelector: { matchLabels: { app } } });
const spread = (...args) => ({
  topologySpreadConstraints: [{ maxSkew: 1, whenUnsatisfiable: 'ScheduleAnyway', ...term(...args) }],
});
const apart = (key) => ({
  affinity: {
    podAntiAffinity: {
      preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, podAffinityTerm: term(key) }],
    },
  },
});

test.each([
  [{}, spread(LABEL.zone), 'pass'],
  [{}, apart(LABEL.zone), 'pass'],
  [{}, { nodeSelector: { [LABEL.zone]: 'us-east-1a' } }, 'pass'],
  [{}, spread(LABEL.zone, 'other'), 'does not select its own pods'],
  [{}, apart(LABEL.hostname), 'nothing spreads its 3 replicas'],
  [{ topologyKeys: [LABEL.zone, LABEL.hostname] }, apart(LABEL.hostname), 'pass'],
  [{ minReplicas: 4 }, {}, 'pass'],
])('%j on %j', (params, spec, expected) => {
  expect(outcome({ zoneSpread: params }, workload({ replicas: 3, spec }))).toContain(expected);
});

test("counts an autoscaler's minimum", () => {
  expect(outcome({ zoneSpread: {} }, workload(), [autoscaler(2)])).toContain('its 2 replicas');
});

describe('defaults', () => {
  const RULE = { zoneSpread: { defaults: { maxSkew: 2 } } };
  const mutated = (object) => mutate({ operation: 'CREATE', object }, worldOf(RULE));

  test('let a template pass, with a notice', () => {
    expect(checked(RULE, workload({ replicas: 3 }))).toMatchObject({
      findings: [],
      notices: [{ type: 'zoneSpread' }],
    });
  });

  test('select all replicas, and are added once', () => {
    const labels = { app: 'api', 'statefulset.kubernetes.io/pod-name': 'api-0' };
    const { object } = mutated(pod({}, { labels, ...ownedBy('StatefulSet', 'api') }));
    expect(object.spec.topologySpreadConstraints).toEqual([
      { ...spread(LABEL.zone).topologySpreadConstraints[0], maxSkew: 2 },
    ]);
    expect(mutated(object).changes).toEqual([]);
  });

  test.each([
    ['a bare pod', pod()],
    ["a DaemonSet's pod", pod({}, ownedBy('DaemonSet', 'api'))],
    ['a constraint on the same key', pod(spread(LABEL.zone, 'other'), ownedBy('ReplicaSet', 'api'))],
  ])('leave %s alone', (_, object) => {
    expect(mutated(object).changes).toEqual([]);
  });
});
