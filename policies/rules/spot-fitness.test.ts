import { expect, test } from '@jest/globals';
import { LABEL } from '../model/labels.js';
import { pool, workload } from '../testing/objects.js';
import { ON_DEMAND, outcome, poolWith } from '../testing/pools.js';

const RULE = { spotFitness: {} };
const on = (capacityType) => ({ nodeSelector: { [LABEL.capacityType]: capacityType } });

test.each([
  [{ replicas: 2 }, 'pass'],
  [{ replicas: 0 }, 'pass'],
  [{}, 'has only 1 replica, and can run on spot in NodePool "general"'],
  [{ kind: 'Job' }, 'pass'],
  [{ kind: 'Job', spec: { terminationGracePeriodSeconds: 120 } }, 'pass'],
  [{ kind: 'Job', spec: { terminationGracePeriodSeconds: 121 } }, 'needs 121 seconds to stop'],
  [{ kind: 'StatefulSet', replicas: 3 }, 'is a StatefulSet'],
  [
    { replicas: 2, spec: { volumes: [{ name: 'v', persistentVolumeClaim: { claimName: 'c' } }] } },
    'keeps state',
  ],
  [{ replicas: 2, spec: { priorityClassName: 'system-cluster-critical' } }, 'is system-cluster-critical'],
  [{ kind: 'DaemonSet', spec: { priorityClassName: 'system-node-critical' } }, 'pass'],
  [{ spec: on('on-demand') }, 'pass'],
])('beside an open pool: %j', (fields, expected) => {
  expect(outcome(RULE, workload(fields), [poolWith()])).toContain(expected);
});

test('judges only what can reach spot', () => {
  const tainted = pool('spot', { template: { taints: [{ key: 'spot', effect: 'NoSchedule' }] } });
  const pools = [tainted, poolWith(ON_DEMAND)];
  expect(outcome(RULE, workload(), pools)).toBe('pass');
  expect(outcome(RULE, workload({ spec: { tolerations: [{ operator: 'Exists' }] } }), pools)).toContain(
    'NodePool "spot"',
  );
  expect(outcome(RULE, workload())).toBe('unknown');
  expect(outcome(RULE, workload({ spec: on('spot') }))).toContain('asks for spot');
});
