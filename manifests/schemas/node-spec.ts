/** What a NodeClaim and a NodePool's template have in common. */
import {
  anyText,
  choice,
  type JsonSchema,
  list,
  object,
  type ObjectFields,
  text,
} from '../../policies/engine/schema.js';
import { ATOMIC_LIST, QUALIFIED_NAME, taintList, validations } from './kubernetes.js';

export type Owner = 'NodePool' | 'NodeClaim';

const DURATION = '([0-9]+[smh])+';
export const DURATION_OR_NEVER = `^(${DURATION}|Never)$`;

const INSTANCE_LABELS = `accelerator-count accelerator-manufacturer accelerator-name capability-flex category cpu
  cpu-manufacturer cpu-sustained-clock-speed-mhz ebs-bandwidth encryption-in-transit-supported family generation
  gpu-count gpu-manufacturer gpu-memory gpu-name hypervisor local-nvme memory network-bandwidth size tenancy`;

const AWS_LABELS = [
  ...INSTANCE_LABELS.split(/\s+/).map((name) => `instance-${name}`),
  ...['id', 'interruptible', 'type'].map((name) => `capacity-reservation-${name}`),
  ...['id', 'partition'].map((name) => `placement-group-${name}`),
  'ec2nodeclass',
  'nitro-sandbox',
];

/** CEL, by message, for which label keys a user may choose. `key` is the expression that gives the key. */
export function labelKeyRules(key: string, owner: Owner): Record<string, string> {
  const only = (domain: string, names: string[]): string => {
    const allowed = names.map((name) => `'${domain}/${name}'`).join(', ');
    return `!${key}.find('^[^/]+').endsWith('${domain}') || ${key} in [${allowed}]`;
  };
  const core = owner === 'NodePool' ? ['capacity-type'] : ['capacity-type', 'nodepool'];
  return {
    [`of the karpenter.sh labels, a ${owner} may only use ${core.join(' and ')}`]: only('karpenter.sh', core),
    'not one of the well-known karpenter.k8s.aws labels': only('karpenter.k8s.aws', AWS_LABELS),
    'kubernetes.io/hostname is set by the node and cannot be chosen': `${key} != 'kubernetes.io/hostname'`,
  };
}

function requirements(owner: Owner): JsonSchema {
  const requirement = object({
    required: {
      key: anyText({ maxLength: 316, pattern: QUALIFIED_NAME, ...validations(labelKeyRules('self', owner)) }),
      operator: choice(['In', 'NotIn', 'Exists', 'DoesNotExist', 'Gt', 'Gte', 'Lt', 'Lte']),
    },
    optional: {
      values: list(anyText(), ATOMIC_LIST),
      minValues: {
        description: 'How many different values of this label a launch must be able to choose from.',
        type: 'integer',
        minimum: 1,
        maximum: 50,
      },
    },
  });
  return list('Conditions on the labels of a node. All of them must hold.', requirement, {
    maxItems: 100,
    ...ATOMIC_LIST,
    ...validations({
      'operator In needs at least one value':
        "self.all(r, r.operator != 'In' || (has(r.values) && size(r.values) > 0))",
      'operators Gt, Gte, Lt and Lte need exactly one value, a whole number that is not negative':
        "self.all(r, !(r.operator in ['Gt', 'Gte', 'Lt', 'Lte']) || (has(r.values) && size(r.values) == 1 && int(r.values[0]) >= 0))",
      'minValues is larger than the number of values listed':
        "self.all(r, r.operator != 'In' || !has(r.minValues) || !has(r.values) || r.minValues <= size(r.values))",
    }),
  });
}

function nodeClassRef(owner: Owner): JsonSchema {
  const fixed = validations({
    'the group of the node class cannot be changed': 'self.group == oldSelf.group',
    'the kind of the node class cannot be changed': 'self.kind == oldSelf.kind',
  });
  return object(
    "The node class that holds the cloud's settings for the node.",
    { required: { group: text({ pattern: '^[^/]*$' }), kind: text(), name: text() } },
    { ...(owner === 'NodePool' ? fixed : {}) },
  );
}

export function nodeSpecFields(owner: Owner): ObjectFields {
  const required = { nodeClassRef: nodeClassRef(owner), requirements: requirements(owner) };
  const optional = {
    taints: taintList('Taints that the node keeps.'),
    startupTaints: taintList(
      'Taints that an agent removes once the node is set up. Pods need not tolerate them.',
    ),
    expireAfter: anyText('The age at which the node is drained and replaced, or Never.', {
      default: '720h',
      pattern: DURATION_OR_NEVER,
    }),
    terminationGracePeriod: anyText(
      'The longest a drain may take. After it, pods are deleted whatever their budgets say.',
      { pattern: `^${DURATION}$` },
    ),
  };
  return { required, optional };
}
