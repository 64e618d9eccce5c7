import { conditions, resourceList } from './kubernetes.js';
import { NODE_SPEC_REQUIRED, nodeSpecFields } from './node-spec.js';
import {
  AGE_COLUMN,
  type Column,
  column,
  conditionColumn,
  definition,
  object,
  rules,
  text,
  timestamp,
  wide,
} from './openapi.js';

function labelColumn(name: string, label: string): Column {
  return column(name, `.metadata.labels.${label.replaceAll('.', '\\.')}`);
}

const spec = object(
  {
    ...nodeSpecFields('NodeClaim'),
    resources: object({ requests: resourceList('The least that the node must have room for.') }),
  },
  {
    required: NODE_SPEC_REQUIRED,
    ...rules({ 'the spec of a NodeClaim cannot be changed': 'self == oldSelf' }),
  },
);

const status = object({
  conditions: conditions('optional'),
  providerID: text(),
  nodeName: text(),
  imageID: text(),
  capacity: resourceList('All that the instance has.'),
  allocatable: resourceList('What is left of the capacity for pods.'),
  lastPodEventTime: timestamp(),
});

export const NODE_CLAIM = definition({
  group: 'karpenter.sh',
  names: { kind: 'NodeClaim', plural: 'nodeclaims', categories: ['karpenter'] },
  schema: object(
    { spec, status },
    { description: 'One node, from launch to termination.', required: ['spec'] },
  ),
  columns: [
    labelColumn('Type', 'node.kubernetes.io/instance-type'),
    labelColumn('Capacity', 'karpenter.sh/capacity-type'),
    labelColumn('Zone', 'topology.kubernetes.io/zone'),
    column('Node', '.status.nodeName'),
    conditionColumn('Ready'),
    AGE_COLUMN,
    wide(column('ImageID', '.status.imageID')),
    wide(column('ID', '.status.providerID')),
    wide(labelColumn('NodePool', 'karpenter.sh/nodepool')),
    wide(column('NodeClass', '.spec.nodeClassRef.name')),
    wide(conditionColumn('Drifted')),
  ],
});
