import { ATOMIC_LIST, conditions, LABEL_VALUE, resourceList } from './kubernetes.js';
import { DURATION_OR_NEVER, labelKeyRules, NODE_SPEC_REQUIRED, nodeSpecFields } from './node-spec.js';
import {
  AGE_COLUMN,
  choice,
  column,
  conditionColumn,
  definition,
  int32,
  int64,
  list,
  map,
  object,
  rules,
  text,
  wide,
} from './openapi.js';

const everyKeyRules = Object.entries(labelKeyRules('key', 'NodePool')).map(
  ([message, rule]): [string, string] => [message, `self.all(key, ${rule})`],
);

const template = object(
  {
    metadata: object({
      labels: map(text({ maxLength: 63, pattern: LABEL_VALUE }), {
        maxProperties: 100,
        'x-kubernetes-map-type': 'atomic',
        ...rules(Object.fromEntries(everyKeyRules)),
      }),
      annotations: map(text()),
    }),
    spec: object(nodeSpecFields('NodePool'), { required: NODE_SPEC_REQUIRED }),
  },
  { description: 'What every node of the pool starts from.', required: ['spec'] },
);

const budget = object(
  {
    nodes: text({
      description: 'How many nodes may be disrupted at once: a number, or a percentage of the pool.',
      default: '10%',
      pattern: '^([0-9]+|([0-9]{1,2}|100)%)$',
    }),
    reasons: list(choice(['Empty', 'Underutilized', 'Drifted']), {
      description: 'The kinds of disruption that the budget limits. All of them, if left out.',
      maxItems: 50,
      'x-kubernetes-list-type': 'set',
    }),
    schedule: text({
      description: 'When the budget starts to apply, as a cron schedule in UTC. Always, if left out.',
      pattern: '^@(hourly|daily|midnight|weekly|monthly|yearly|annually)|(.+\\s){4}.+$',
    }),
    duration: text({
      description: 'How long the budget applies after each start, in hours and minutes.',
      pattern: '^([0-9]+h|([0-9]+h)?[0-9]+m)(0s)?$',
    }),
  },
  { required: ['nodes'] },
);

const disruption = object(
  {
    consolidationPolicy: choice(['WhenEmpty', 'WhenEmptyOrUnderutilized', 'Balanced'], {
      description: 'Which nodes may be removed or replaced to save money.',
      default: 'WhenEmptyOrUnderutilized',
    }),
    consolidateAfter: text({
      description: 'How long no pod must have come or gone before a node is consolidated, or Never.',
      default: '0s',
      pattern: DURATION_OR_NEVER,
    }),
    budgets: list(budget, {
      description: 'Limits on voluntary disruption. The strictest one that applies decides.',
      default: [{ nodes: '10%' }],
      maxItems: 50,
      ...ATOMIC_LIST,
      ...rules({
        'a budget needs both schedule and duration, or neither':
          'self.all(b, has(b.schedule) == has(b.duration))',
      }),
    }),
  },
  { default: {} },
);

const spec = object(
  {
    template,
    disruption,
    limits: resourceList('The most that all nodes of the pool may have together. "nodes" counts the nodes.'),
    weight: int32({ description: 'Pools with a higher weight are tried first.', minimum: 1, maximum: 100 }),
    replicas: int64({ description: 'Makes the pool static: it keeps this many nodes.', minimum: 0 }),
  },
  {
    required: ['template'],
    ...rules({
      'replicas cannot be added or removed: a pool stays static or dynamic':
        'has(self.replicas) == has(oldSelf.replicas)',
      'a static pool can have no limit but limits.nodes':
        "!has(self.replicas) || !has(self.limits) || size(self.limits) == ('nodes' in self.limits ? 1 : 0)",
      'a static pool cannot have a weight': '!(has(self.replicas) && has(self.weight))',
    }),
  },
);

const status = object({
  conditions: conditions(),
  nodes: int64({ default: 0 }),
  resources: resourceList('What all nodes of the pool have together.'),
  nodeClassObservedGeneration: int64(),
});

export const NODE_POOL = definition({
  group: 'karpenter.sh',
  names: { kind: 'NodePool', plural: 'nodepools', categories: ['karpenter'] },
  schema: object(
    { spec, status },
    { description: 'Which nodes may be launched, and when they may go again.', required: ['spec'] },
  ),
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
