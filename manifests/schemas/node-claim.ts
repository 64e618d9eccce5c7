import { anyText, object } from '../../policies/engine/schema.js';
import { AGE_COLUMN, column, type Column, conditionColumn, definition, wide } from './definition.js';
import { conditions, DATE_TIME, resourceList, validations } from './kubernetes.js';
import { nodeSpecFields } from './node-spec.js';

function labelColumn(name: string, label: string): Column {
  return column(name, `.metadata.labels.${label.replaceAll('.', '\\.')}`);
}

const { required, optional } = nodeSpecFields('NodeClaim');
const resources = object({
  optional: { requests: resourceList('The least that the node must have room for.') },
});

const spec = object(
  { required, optional: { ...optional, resources } },
  validations({ 'the spec of a NodeClaim cannot be changed': 'self == oldSelf' }),
);

const status = object({
  optional: {
    conditions: conditions('optional'),
    providerID: anyText(),
    nodeName: anyText(),
    imageID: anyText(),
    capacity: resourceList('All that the instance has.'),
    allocatable: resourceList('What is left of the capacity for pods.'),
    lastPodEventTime: DATE_TIME,
  },
});

export const NODE_CLAIM_CRD = definition({
  group: 'karpenter.sh',
  names: { kind: 'NodeClaim', plural: 'nodeclaims', categories: ['karpenter'] },
  schema: object('One node, from launch to termination.', { required: { spec }, optional: { status } }),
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
