import { defineRule, type Violation } from '../engine/rule.js';
import { choice, flag, type Infer, integer, object } from '../engine/schema.js';
import type { NodeClass } from '../model/karpenter.js';
import { amiFamilyOf } from '../model/pools.js';

const schema = object("An EC2NodeClass must keep its nodes' credentials, disks and addresses private.", {
  optional: {
    requireIMDSv2: flag('The metadata service must ask for tokens, or be disabled.', { default: true }),
    maxHopLimit: integer(
      "The highest metadata hop limit. Above 1, any pod can read its node's credentials.",
      {
        minimum: 1,
        maximum: 64,
        default: 1,
      },
    ),
    requireEncryption: flag("Every volume must say `encrypted: true`. Karpenter's default volumes do.", {
      default: true,
    }),
    publicAddress: choice(
      '`Deny` needs `associatePublicIPAddress: false`. `UpToSubnet` also lets it be unset.',
      ['Deny', 'UpToSubnet', 'Allow'],
      { default: 'Deny' },
    ),
  },
});

type Params = Required<Infer<typeof schema>>;

export const nodeClassSecurity = defineRule({
  schema,

  prepare: (written): Params => ({
    requireIMDSv2: true,
    maxHopLimit: 1,
    requireEncryption: true,
    publicAddress: 'Deny',
    ...written,
  }),

  checkNodeClass: (nodeClass, params): Violation[] => [
    ...metadataFaults(nodeClass, params),
    ...(params.requireEncryption ? volumeFaults(nodeClass) : []),
    ...addressFaults(nodeClass, params),
  ],
});

function metadataFaults({ spec }: NodeClass, { requireIMDSv2, maxHopLimit }: Params): Violation[] {
  const {
    httpEndpoint,
    httpTokens = 'required',
    httpPutResponseHopLimit: hops = 1,
  } = spec.metadataOptions ?? {};
  const faults: Violation[] = [];
  if (httpEndpoint === 'disabled') return faults;
  if (requireIMDSv2 && httpTokens !== 'required') {
    const message = `is ${httpTokens}, which leaves IMDSv1 on`;
    faults.push({
      path: 'spec.metadataOptions.httpTokens',
      message,
      fix: 'Set it to required. Software on the nodes that knows only IMDSv1 then gets no credentials.',
    });
  }
  if (hops > maxHopLimit) {
    faults.push({
      path: 'spec.metadataOptions.httpPutResponseHopLimit',
      magnitude: hops,
      message: `is ${hops}, above ${maxHopLimit}, so pods can read their node's credentials`,
      fix: `Set it to ${maxHopLimit}, and give pods their own roles.`,
    });
  }
  return faults;
}

function volumeFaults(nodeClass: NodeClass): Violation[] {
  const mappings = nodeClass.spec.blockDeviceMappings ?? [];
  if (mappings.length === 0 && amiFamilyOf(nodeClass) === 'Custom') {
    const message = "missing, and the Custom family has no default, so the AMI's volumes may be unencrypted";
    return [{ path: 'spec.blockDeviceMappings', message, fix: 'Map the root volume with encrypted: true.' }];
  }
  return mappings.flatMap(({ deviceName, ebs }, index) => {
    if (!ebs || ebs.encrypted) return [];
    return {
      path: `spec.blockDeviceMappings[${index}].ebs.encrypted`,
      key: `volume ${deviceName ?? index}`,
      message:
        ebs.encrypted === false
          ? 'is false'
          : "missing, so only the account's default would encrypt the volume",
      fix: 'Set it to true.',
    };
  });
}

function addressFaults({ spec }: NodeClass, { publicAddress }: Params): Violation[] {
  const fault = {
    path: 'spec.associatePublicIPAddress',
    fix: 'Set it to false. Nodes then need a NAT gateway or VPC endpoints to pull images.',
  };
  if (publicAddress === 'Allow' || spec.associatePublicIPAddress === false) return [];
  if (spec.associatePublicIPAddress)
    return [{ ...fault, magnitude: 1, message: 'gives every node a public address' }];
  return publicAddress === 'Deny'
    ? [{ ...fault, message: 'missing, so a public subnet gives nodes public addresses' }]
    : [];
}
