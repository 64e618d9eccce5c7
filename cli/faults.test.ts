// Each sample in e2e/fixtures/faults/admission that is about the command line gets the result at its head.
import { expect, test } from '@jest/globals';
import { resultFor } from './testing/faults.js';

const rulesOf = (findings: { rule: string }[]) => [...new Set(findings.map(({ rule }) => rule))];

test('comment-on-separator: the document after the comment is judged, at its own lines', async () => {
  const { code, findings, errors } = await resultFor('comment-on-separator', 'check');
  expect({ code, rules: rulesOf(findings), errors }).toEqual({ code: 1, rules: ['sized-pods'], errors: [] });
  expect(findings[0]).toMatchObject({ kind: 'Deployment', name: 'w', line: 17 });
});

test('gpu-toleration: a pod that requests a GPU runs on the pool that is tainted for GPUs', async () => {
  expect(await resultFor('gpu-toleration', 'plan')).toMatchObject({
    code: 0,
    nodeClaims: [{ nodePool: 'p', pods: ['a/web-0'] }],
  });
  const { findings, unknown } = await resultFor('gpu-toleration', 'check', '--preset', 'production');
  expect(rulesOf([...findings, ...unknown])).not.toContain('schedulable');
});
