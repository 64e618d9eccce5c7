import { expect, test } from '@jest/globals';
import { pool } from '../testing/objects.js';
import { ON_DEMAND, outcome, SPOT, types } from '../testing/pools.js';

const taint = (effect) => [{ key: 'spot', effect }];

test.each([
  [{}, [], {}, 'it has no capacity-type requirement'],
  [{}, [SPOT], { taints: taint('PreferNoSchedule') }, 'no taint keeps pods out'],
  [{}, [SPOT], { startupTaints: taint('NoSchedule') }, 'no taint keeps pods out'],
  [{}, [SPOT], { taints: taint('NoExecute') }, 'pass'],
  [
    { keys: ['lifecycle'] },
    [SPOT],
    { taints: taint('NoSchedule') },
    'Add the taint lifecycle=spot:NoSchedule.',
  ],
  [{}, [ON_DEMAND], {}, 'pass'],
  [{}, [ON_DEMAND, types('g5.xlarge')], {}, 'Add the taint nvidia.com/gpu:NoSchedule.'],
  [{}, [ON_DEMAND, types('inf2.xlarge')], {}, 'aws.amazon.com/neuron:NoSchedule'],
  [{ accelerators: false }, [ON_DEMAND, types('g5.xlarge')], {}, 'pass'],
  [{}, [ON_DEMAND, types('g9.xlarge')], {}, 'unknown'],
])('%j on %j with %j', (params, requirements, template, expected) => {
  expect(outcome({ nodePoolTaints: params }, pool('p', { requirements, template }))).toContain(expected);
});
