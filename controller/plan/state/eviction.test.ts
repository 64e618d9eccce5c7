import { expect, test } from '@jest/globals';
import { budget } from '../../../policies/testing/objects.js';
import { oversizedNode } from '../../controllers/disruption/testing/scenes.js';
import { provision } from '../provision.js';
import { evictionBlocker } from './eviction.js';

const pod = (metadata = {}, ready = 'True', phase = 'Running') => ({
  metadata: { name: 'api-0', namespace: 'shop', ...metadata },
  spec: { containers: [] },
  status: { phase, conditions: [{ type: 'Ready', status: ready }] },
});

/** Over three pods, and it allows no eviction unless `more` says so. */
const pdb = (spec: object, currentHealthy: number, desiredHealthy: number, more = {}) => ({
  ...budget(spec),
  status: { expectedPods: 3, currentHealthy, desiredHealthy, disruptionsAllowed: 0, ...more },
});

const open = pdb({ maxUnavailable: 1 }, 3, 2, { disruptionsAllowed: 1 });
const usedUp = pdb({ maxUnavailable: 1 }, 2, 2);
const failing = pdb({ maxUnavailable: 1 }, 0, 0, {
  expectedPods: 0,
  conditions: [{ type: 'DisruptionAllowed', status: 'False', reason: 'SyncFailed' }],
});
const DO_NOT_DISRUPT = { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } };

test.each([
  ['no PDB', pod(), []],
  ['a PDB with room', pod(), [open]],
  ['a pod that has not started', pod({}, 'False', 'Pending'), [usedUp, usedUp]],
  ['a pod that is stopping', pod({ ...DO_NOT_DISRUPT, deletionTimestamp: '2027-01-01T00:00:00Z' }), [usedUp]],
  ['a pod that is not Ready, while the others meet its PDB', pod({}, 'False'), [usedUp]],
])('nothing blocks an eviction with %s', (_name, subject, pdbs) => {
  expect(evictionBlocker(subject, pdbs, 0)).toBeUndefined();
});

test.each([
  ['do-not-disrupt', pod(DO_NOT_DISRUPT), [open], 'DoNotDisrupt', true],
  ['two PDBs', pod(), [open, open], 'SeveralBudgets', true],
  ['a PDB that is used up', pod(), [usedUp], 'PodDisruptionBudget', false],
  ['a PDB that needs every pod', pod(), [pdb({ minAvailable: 3 }, 2, 3)], 'PodDisruptionBudget', true],
  ['a PDB that Kubernetes cannot compute', pod(), [failing], 'PodDisruptionBudget', true],
])('%s blocks an eviction', (_name, subject, pdbs, code, isLasting) => {
  expect(evictionBlocker(subject, pdbs, 0)).toMatchObject({ code, isLasting });
});

test.each([
  [0, 0],
  [1, 1],
])(
  'under maxUnavailable: %i, a drain whose PDB has a stale status launches %i nodes',
  async (most, nodes) => {
    const { cluster } = await oversizedNode({ maxUnavailable: most });
    const [name] = cluster.nodeClaims.keys();
    cluster.changeNodeClaim(name, { deletionTimestamp: new Date(cluster.time).toISOString() });
    const status = { expectedPods: 2, currentHealthy: 0, desiredHealthy: 2 - most, disruptionsAllowed: 0 };
    cluster.put({ ...cluster.pdbs.get('api'), status });
    expect(provision(cluster.snapshot()).launches).toHaveLength(nodes);
  },
);
