import { expect, test } from '@jest/globals';
import { ANNOTATION } from '../model/labels.js';
import { pod, pool, workload } from '../testing/objects.js';
import { admitsUpdate, outcome } from '../testing/pools.js';

const annotations = (value) => ({ [ANNOTATION.doNotDisrupt]: value });
const annotated = (value) => pod({}, { annotations: annotations(value) });

test.each([
  [{}, 'true', 'namespace "shop" may not set it'],
  [{}, 'false', 'pass'],
  [{ allowedNamespaces: ['sh*'] }, 'true', 'pass'],
  [{ allowedNamespaces: ['sh*'] }, 'True', 'protects nothing'],
  [{ allowedNamespaces: ['batch'], maxDuration: '4h' }, '1h', 'may not set it'],
  [{ allowedNamespaceSelector: { matchLabels: { a: 'b' } } }, 'true', 'unknown'],
  [{ maxDuration: '4h' }, '240m', 'pass'],
  [{ maxDuration: '4h' }, '241m', 'for 4h1m, longer than 4h'],
])('%j on %j', (params, value, expected) => {
  expect(outcome({ doNotDisrupt: params }, annotated(value))).toContain(expected);
});

test("a Job's deadline ends the protection", () => {
  const job = (activeDeadlineSeconds) => {
    const object = workload({ kind: 'Job' });
    object.spec.template.metadata.annotations = annotations('true');
    return { ...object, spec: { ...object.spec, activeDeadlineSeconds } };
  };
  expect(outcome({ doNotDisrupt: { maxDuration: '1h' } }, job(3600))).toBe('pass');
  expect(outcome({ doNotDisrupt: { maxDuration: '1h' } }, job(undefined))).toContain('without end');
});

test('annotating a running pod is judged', () => {
  expect(admitsUpdate({ doNotDisrupt: {} }, pod(), annotated('true'))).toBe(false);
});

test('a pool needs leave to annotate its nodes', () => {
  const pinned = pool('db');
  pinned.spec.template.metadata.annotations = annotations('true');
  expect(outcome({ doNotDisrupt: {} }, pinned)).toContain('keeps every node');
  expect(outcome({ doNotDisrupt: { allowedNodePools: ['db'] } }, pinned)).toBe('pass');
});
