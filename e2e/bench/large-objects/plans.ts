// The CPU of a plan for one large pod among ordinary ones.
import assert from 'node:assert/strict';
import { provision } from '../../../controller/plan/provision.js';
import { snapshotOf } from '../../../cli/plan/snapshot-of.js';
import { nodePool, pendingPods, sized } from '../../../controller/plan/testing/builders.js';
import { POD_SHAPES, times } from '../../support/large-objects.js';
import { growth } from './measure.js';

export async function measurePlans(isChosen: (name: string) => boolean): Promise<void> {
  console.log('  A plan for one such pod and 100 others');
  for (const shape of POD_SHAPES.filter(({ name }) => isChosen(name))) {
    await growth(shape, (size) => () => {
      const [large] = pendingPods('large', 1, sized('1', '1Gi', shape.podSpec(size)), 'tenant');
      Object.assign(large!.metadata.labels!, shape.labels?.(size));
      const others = times(10, (index) =>
        pendingPods(`app-${index}`, 10, sized(`${100 * (index + 1)}m`, '1Gi')),
      );
      const snapshot = snapshotOf([nodePool(), large!, ...others.flat()]);
      return () => assert.ok(provision(snapshot).unschedulable.every(({ pod }) => pod === 'tenant/large-0'));
    });
  }
}
