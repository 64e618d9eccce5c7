import { anyText, choice, list, map, object } from '../../policies/engine/schema.js';
import { AGE_COLUMN, column, conditionColumn, definition, wide } from './definition.js';
import {
  ATOMIC_LIST,
  conditions,
  int32,
  int64,
  LABEL_VALUE,
  resourceList,
  validations,
} from './kubernetes.js';
import { DURATION_OR_NEVER, labelKeyRules, nodeSpecFields } from './node-spec.js';

const everyKeyRules = Object.entries(labelKeyRules('key', 'NodePool')).map(
  ([message, rule]): [string, string] => [message, `self.all(key, ${rule})`],
);

const template = object('What every node of the pool starts from.', {
  required: { spec: object(nodeSpecFields('NodePool')) },
  optional: {
    metadata: object({
      optional: {
        labels: map(anyText({ maxLength: 63, pattern: LABEL_VALUE }), {
          maxProperties: 100,
          'x-kubernetes-map-type': 'atomic',
          ...validations(Object.fromEntries(everyKeyRules)),
        }),
        annotations: map(anyText()),
      },
    }),
  },
});

const disruptionBudget = object({
  required: {
    nodes: anyText('How many nodes may be disrupted at once: a number, or a percentage of the pool.', {
      default: '10%',
      pattern: '^([0-9]+|([0-9]{1,2}|100)%)$',
    }),
  },
  optional: {
    reasons: list(
      'The kinds of disruption that the budget limits. All of them, if left out.',
      choice(['Empty', 'Underutilized', 'Drifted']),
      { maxItems: 50, 'x-kubernetes-list-type': 'set' },
    ),
    schedule: anyText('When the budget starts to apply, as a cron schedule in UTC. Always, if left out.', {
      pattern: '^@(hourly|daily|midnight|weekly|monthly|yearly|annually)|(.+\\s){4}.+$',
    }),
    duration: anyText('How long the budget applies after each start, in hours and minutes.', {
      pattern: '^([0-9]+h|([0-9]+h)?[0-9]+m)(0s)?$',
    }),
  },
});

const disruption = object(
  {
    optional: {
      consolidationPolicy: choice(
        'Which nodes may be removed or replaced to save money.',
        ['WhenEmpty', 'WhenEmptyOrUnderutilized', 'Balanced'],
        { default: 'WhenEmptyOrUnderutilized' },
      ),
      consolidateAfter: anyText(
        'How long no pod must have come or gone before a node is consolidated, or Never.',
        { default: '0s', pattern: DURATION_OR_NEVER },
      ),
      budgets: list(
        'Limits on voluntary disruption. The strictest one that applies decides.',
        disruptionBudget,
        {
          default: [{ nodes: '10%' }],
          maxItems: 50,
          ...ATOMIC_LIST,
          ...validations({
            'a budget needs both schedule and duration, or neither':
              'self.all(b, has(b.schedule) == has(b.duration))',
          }),
        },
      ),
    },
  },
  { default: {} },
);

const spec = object(
  {
    required: { template },
    optional: {
      disruption,
      limits: resourceList(
        'The most that all nodes of the pool may have together. "nodes" counts the nodes.',
      ),
      weight: int32({ description: 'Pools with a higher weight are tried first.', minimum: 1, maximum: 100 }),
      replicas: int64({ description: 'Makes the pool static: it keeps this many nodes.', minimum: 0 }),
    },
  },
  validations({
    'replicas cannot be added or removed: a pool stays static or dynamic':
      'has(self.replicas) == has(oldSelf.replicas)',
    'a static pool can have no limit but limits.nodes':
      "!has(self.replicas) || !has(self.limits) || size(self.limits) == ('nodes' in self.limits ? 1 : 0)",
    'a static pool cannot have a weight': '!(has(self.replicas) && has(self.weight))',
  }),
);

const status = object({
  optional: {
    conditions: conditions(),
    nodes: int64({ default: 0 }),
    resources: resourceList('What all nodes of the pool have together.'),
    nodeClassObservedGeneration: int64(),
  },
});

export const NODE_POOL_CRD = definition({
  group: 'karpenter.sh',
  names: { kind: 'NodePool', plural: 'nodepools', categories: ['karpenter'] },
  schema: object('Which nodes may be launched, and when they may go again.', {
    required: { spec },
    optional: { status },
  }),
  subresources: { scale: { specReplicasPath: '.spec.replicas', statusReplicasPath: '.status.nodes' } },
  columns: [
    column('NodeClass', '.spec.template.spec.nodeClassRef.name'),
    column('Nodes', '.status.nodes'),
    conditionColumn('Ready'),
    AGE_COLUMN,
    wide(column('Weight', '.spec.weight', 'integer')),
    wide(column('CPU', '.status.resources.cpu')),
    wide(column('Memory', '.status.resources.memory')),
  ],
});
