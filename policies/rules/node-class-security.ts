import { defineRule, type Violation } from '../engine/rule.js';
import { choice, flag, integer, object } from '../engine/schema.js';
import type { ClassSecurity } from '../model/provider.js';
import { providerOfClass } from '../providers/index.js';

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

export const nodeClassSecurity = defineRule({
  schema,

  prepare: (written): ClassSecurity => ({
    requireIMDSv2: true,
    maxHopLimit: 1,
    requireEncryption: true,
    publicAddress: 'Deny',
    ...written,
  }),

  checkNodeClass: (nodeClass, wanted): Violation[] =>
    providerOfClass(nodeClass)?.nodeClass.securityFaults?.(nodeClass, wanted) ?? [],
});
