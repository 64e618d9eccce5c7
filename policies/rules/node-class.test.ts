import { expect, test } from '@jest/globals';
import { nodeClass, outcome } from '../testing/pools.js';

const volume = (ebs) => ({ blockDeviceMappings: [{ deviceName: '/dev/xvda', ebs }] });

test.each([
  [{}, {}, 'pass'],
  [{}, { metadataOptions: { httpTokens: 'optional' } }, 'leaves IMDSv1 on'],
  [{}, { metadataOptions: { httpTokens: 'optional', httpEndpoint: 'disabled' } }, 'pass'],
  [{ maxHopLimit: 2 }, { metadataOptions: { httpPutResponseHopLimit: 2 } }, 'pass'],
  [{}, volume({ volumeSize: '50Gi' }), 'blockDeviceMappings[0].ebs.encrypted: missing'],
  [{}, volume({ encrypted: false }), 'is false'],
  [{}, volume({ encrypted: true }), 'pass'],
  [{}, { amiFamily: 'Custom' }, 'the Custom family has no default'],
  [{}, { associatePublicIPAddress: undefined }, 'a public subnet'],
  [{ publicAddress: 'UpToSubnet' }, { associatePublicIPAddress: undefined }, 'pass'],
  [{ publicAddress: 'UpToSubnet' }, { associatePublicIPAddress: true }, 'gives every node a public address'],
])('nodeClassSecurity %j on %j', (params, spec, expected) => {
  const subject = nodeClass({ associatePublicIPAddress: false, ...spec });
  expect(outcome({ nodeClassSecurity: params }, subject)).toContain(expected);
});

test.each([
  [{ alias: 'bottlerocket@latest' }, 'follows the newest'],
  [{ name: 'amazon-eks-node-*' }, 'follows the newest'],
  [
    {
      ssmParameter:
        '/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id',
    },
    'follows the newest',
  ],
  [{ alias: 'windows2022@latest' }, 'pass'],
  [{ id: 'ami-1' }, 'pass'],
  [{ tags: { stage: 'tested' } }, 'pass'],
])('nodeClassAMI on %j', (term, expected) => {
  expect(outcome({ nodeClassAMI: {} }, nodeClass({ amiSelectorTerms: [term] }))).toContain(expected);
});

test.each([
  [undefined, 'spec.tags.constructor: missing'],
  [{ constructor: ' ' }, 'is empty'],
  [{ constructor: 'a' }, 'pass'],
])('nodeClassTags on %j', (tags, expected) => {
  expect(outcome({ nodeClassTags: { required: ['constructor'] } }, nodeClass({ tags }))).toContain(expected);
});
