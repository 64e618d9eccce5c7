import type { Constraint } from './constraint.js';

export const dynamicResources: Constraint = {
  reads: ({ spec }) => spec.resourceClaims?.length,
  needs({ pod }) {
    if (!pod.spec.resourceClaims?.length) return [];
    return [
      {
        kind: 'unmeetable',
        code: 'Unsupported',
        text: 'it uses dynamic resource allocation (spec.resourceClaims), which Banister does not plan for',
        remedy: 'Request an extended resource such as nvidia.com/gpu, or give it nodes from a static pool.',
      },
    ];
  },
};
