import { defineRule, ParamError, type Violation } from '../engine/rule.js';
import { map, object, quantity } from '../engine/schema.js';
import { podSize } from '../model/pods.js';
import { amountOf, formatAmount, parseAmount } from '../model/resources.js';
import { amountsOf } from './quantity-map.js';

const schema = object(
  'A pod may request only so much, since one slip such as `cpu: 100` for `100m` launches a huge node for each replica. It counts as the scheduler does: containers, sidecars, init containers, pod-level resources and overhead.',
  { required: { max: map('The most of each resource for one pod.', quantity('A quantity.')) } },
);

interface Ceiling {
  name: string;
  most: number;
  text: string;
}

export const podSizeLimit = defineRule({
  schema,
  sideDoors: ['resize'],

  prepare({ max }): Ceiling[] {
    const amounts = [...amountsOf('max', max)];
    if (amounts.length === 0) throw new ParamError('max', 'must name at least one resource.');
    return amounts.map(([name, { text }]) => ({ name, text, most: parseAmount(name, text) }));
  },

  checkWorkload({ pod, podPath }, ceilings): Violation[] {
    const size = podSize(pod.spec);
    return ceilings
      .filter(({ name, most }) => amountOf(size, name) > most)
      .map(({ name, text }) => ({
        path: `${podPath}spec.${pod.spec.resources?.requests ? 'resources' : 'containers'}`,
        key: name,
        magnitude: amountOf(size, name),
        message: `the pod requests ${formatAmount(name, amountOf(size, name))} of ${name}, above the most allowed, ${text}`,
        fix: `Lower its ${name} requests to ${text} or less in all, and split the work over more pods if it needs more.`,
      }));
  },
});
