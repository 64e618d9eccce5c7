import { expect, test } from '@jest/globals';
import { AWS_MODEL } from '../../../policies/providers/aws/model.js';
import { pool } from '../../../policies/testing/objects.js';
import { classHashKeys } from '../hashes.js';
import { nodeClaimFor } from '../node-claims.js';
import { snapshotOf } from '../../../cli/plan/snapshot-of.js';
import { driftOf } from './drift.js';

const POOL = pool('default');
const CLASS = {
  metadata: { name: 'default' },
  spec: { role: 'node' },
  status: {
    amis: [{ id: 'ami-1', requirements: [] }],
    subnets: [{ id: 'subnet-1', zone: 'us-east-1a' }],
    securityGroups: [{ id: 'sg-1' }, { id: 'sg-2' }],
  },
};
const LAUNCHED = { type: 'Launched', status: 'True' };
const CLAIM = { ...nodeClaimFor(POOL, CLASS), status: { imageID: 'ami-1', conditions: [LAUNCHED] } };
const NETWORK = { subnetId: 'subnet-1', securityGroupIds: ['sg-2', 'sg-1'] };

function reasonFor({ claim = CLAIM, spec = {}, status = {}, network = NETWORK, ...more }) {
  const nodeClass = { ...CLASS, spec: { ...CLASS.spec, ...spec }, status: { ...CLASS.status, ...status } };
  const snapshot = snapshotOf([], { nodePools: [POOL], nodeClasses: [nodeClass], ...more });
  return driftOf(claim, POOL, snapshot, network ?? undefined)?.reason;
}

const newImage = { amis: [{ id: 'ami-2', requirements: [] }] };
const annotations = { ...CLAIM.metadata.annotations, [classHashKeys(AWS_MODEL).version]: 'v4' };
const conditions = [LAUNCHED, { type: 'Drifted', status: 'True', reason: 'SubnetDrift' }];

test.each([
  ['nothing changed', {}, undefined],
  ['a hashed field', { spec: { userData: 'echo' } }, 'NodeClassDrift'],
  [
    "a hash of Karpenter's",
    { spec: { userData: 'echo' }, claim: { ...CLAIM, metadata: { annotations } } },
    undefined,
  ],
  ['a new image', { status: newImage }, 'AMIDrift'],
  ['a new image in a class that is not Ready', { status: newImage, catalogs: new Map() }, undefined],
  ['another subnet', { network: { subnetId: 'subnet-2' } }, 'SubnetDrift'],
  ['one group fewer', { status: { securityGroups: [{ id: 'sg-1' }] } }, 'SecurityGroupDrift'],
  ['an instance of which nothing is known', { network: {} }, undefined],
  ['no cloud to ask', { network: null, claim: { ...CLAIM, status: { conditions } } }, 'SubnetDrift'],
])('%s', (_name, change, reason) => {
  expect(reasonFor(change)).toBe(reason);
});
