import { describe, expect, test } from '@jest/globals';
import { MINUTE } from '../../../policies/model/duration.js';
import type { NodePool } from '../../../policies/model/karpenter.js';
import { recipeOf } from '../../plan/hashes.js';
import { DEFAULT_TIMINGS } from '../timings.js';
import { JOIN_FAILURES, type JoinFailures, joinFailuresOf, nextFailures } from './join-failures.js';

const spec = {
  nodeClassRef: { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'default' },
  requirements: [],
};

describe('join failures', () => {
  const poolWith = (text: string): NodePool => ({
    metadata: { annotations: { [JOIN_FAILURES]: text } },
    spec: { template: { spec } },
  });

  test('the first costs no pause, and later ones double it up to a ceiling', () => {
    let failures: JoinFailures | undefined;
    const pauses = Array.from({ length: 9 }, () => {
      failures = nextFailures(failures, 'recipe', 0, DEFAULT_TIMINGS);
      return Date.parse(failures.pausedUntil) / MINUTE;
    });
    expect(pauses).toEqual([0, 5, 10, 20, 40, 80, 160, 240, 240]);
  });

  test('a record holds until the AMI changes, and a damaged one counts as none', () => {
    const withImage = (id: string) => ({
      metadata: {},
      spec: {},
      status: { amis: [{ id, requirements: [] }] },
    });
    const record = nextFailures(undefined, recipeOf(poolWith(''), withImage('bad')), 0, DEFAULT_TIMINGS);
    const pool = poolWith(JSON.stringify(record));
    expect(joinFailuresOf(pool, withImage('bad'))).toEqual(record);
    expect(joinFailuresOf(pool, withImage('new'))).toBeUndefined();
    for (const text of ['', '{', 'null', '{"version":2}'])
      expect(joinFailuresOf(poolWith(text), undefined)).toBeUndefined();
  });
});
