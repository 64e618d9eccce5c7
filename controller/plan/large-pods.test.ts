import { describe, expect, test } from '@jest/globals';
import { POD_SHAPES, podShape } from '../../e2e/support/large-objects.js';
import { boundTo, foreignNode, nodePool, pendingPods, planFor, sized } from './testing/builders.js';

function largePod(shape, size = shape.large) {
  const [pod] = pendingPods('large', 1, sized('1', '1Gi', shape.podSpec(size)), 'tenant');
  Object.assign(pod.metadata.labels, shape.labels?.(size));
  return pod;
}

const others = () => pendingPods('api', 5, sized('1', '1Gi'));

describe.each(POD_SHAPES.filter(({ limit }) => limit !== undefined))('$name', (shape) => {
  test('past the limit, the pod is skipped with a reason, and the others are planned as without it', () => {
    const plan = planFor([nodePool(), largePod(shape, 2 * shape.limit), others()]);
    expect(plan.unschedulable).toEqual([
      {
        pod: 'tenant/large-0',
        code: 'TooComplex',
        reason: expect.stringMatching(
          /^The planner skips it: its \S+ has \d+ .*, above Banister's limit of \d+\./,
        ),
      },
    ]);
    expect(plan.launches).toEqual(planFor([nodePool(), others()]).launches);
  });

  test('at the limit, the pod is planned', () => {
    const { unschedulable } = planFor([nodePool(), largePod(shape, shape.limit)]);
    expect(unschedulable.map(({ code }) => code)).not.toContain('TooComplex');
  });
});

test('a running pod past a limit still takes up its room', () => {
  const running = boundTo('node', largePod(podShape('spreads')));
  const plan = planFor([nodePool(), foreignNode('node', '3'), running, others()]);
  expect(plan.placements).toHaveLength(2);
  expect(plan.unschedulable).toEqual([]);
});
