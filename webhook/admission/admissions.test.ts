import { readFileSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import jsonPatch from 'fast-json-patch';
import { parse } from 'yaml';
import { packagePath } from '../../cli/package-files.js';
import { admissionReview } from '../../e2e/support/admission.js';
import {
  deployment,
  disruptionBudget,
  namespace,
  nodeClass,
  nodePool,
  pod,
  policy,
} from '../../e2e/support/builders.js';
import type { Json } from '../../e2e/support/cluster.js';
import { offlineAdmissions } from '../testing/offline.js';
import { BadRequest } from '../wire/read-body.js';
import { parseReview, serializeReview } from '../wire/review.js';

const SIZED = { name: 'sized', podRequests: { requests: ['cpu'] } };
const DEFAULTED = { name: 'defaulted', podRequests: { requests: ['cpu'], defaults: { cpu: '10m' } } };
const COVERED = { name: 'covered', requirePDB: { onCreate: 'Deny' } };
const SCALE = {
  operation: 'UPDATE',
  subResource: 'scale',
  resource: { group: 'apps', version: 'v1', resource: 'deployments' },
};

const sent = (object: Json, changes?: object) => admissionReview(object, changes).request;
const scaleTo = (replicas?: number) => ({
  apiVersion: 'autoscaling/v1',
  kind: 'Scale',
  metadata: { name: 'api', namespace: 'default' },
  spec: { replicas },
});

describe('asking the API server', () => {
  test('is not needed to allow, nor to deny for what the object itself shows', async () => {
    const { admissions, asked } = offlineAdmissions({
      spec: { rules: [SIZED, COVERED, { name: 'drainable', drainablePDB: {} }] },
    });
    expect(await admissions.validate(sent(deployment('api')))).toEqual({ allowed: true });
    expect(await admissions.validate(sent(pod('bad', { requests: {} })))).toMatchObject({ allowed: false });
    expect(asked).toEqual([]);
  });

  test('finds a budget that the cache has not seen yet', async () => {
    const { admissions } = offlineAdmissions({
      spec: { rules: [COVERED] },
      stored: [disruptionBudget('api')],
    });
    expect(await admissions.validate(sent(deployment('api', { replicas: 2 })))).toEqual({ allowed: true });
    expect(await admissions.validate(sent(deployment('other', { replicas: 2 })))).toMatchObject({
      allowed: false,
    });
  });

  test('finds the labels of a new namespace, for both webhooks', async () => {
    const match = { namespaceSelector: { matchLabels: { guarded: 'yes' } } };
    const { admissions } = offlineAdmissions({
      spec: { match, rules: [DEFAULTED] },
      stored: [namespace('new', { guarded: 'yes' })],
    });
    const unsized = () => sent(pod('app', { namespace: 'new', requests: {} }));
    expect(await admissions.mutate(unsized())).toHaveProperty('patch');
    expect(await admissions.validate(unsized())).toMatchObject({ allowed: false });
  });

  test('a scale is judged by its parent, and admitted with a warning if that cannot be read', async () => {
    const { admissions } = offlineAdmissions({ spec: { rules: [COVERED] }, stored: [deployment('api')] });
    expect(await admissions.validate(sent(scaleTo(2), SCALE))).toMatchObject({ allowed: false });
    expect(await admissions.validate(sent(scaleTo(), SCALE))).toEqual({ allowed: true });
    const orphan = { ...scaleTo(2), metadata: { name: 'gone', namespace: 'default' } };
    expect(await admissions.validate(sent(orphan, SCALE))).toMatchObject({
      allowed: true,
      warnings: [expect.stringContaining('did not judge')],
    });
  });
});

test('a patch applies to a pod that has only a generateName, and a second call adds nothing', async () => {
  const { admissions } = offlineAdmissions({ spec: { rules: [DEFAULTED] } });
  const made = { ...pod('', { requests: {} }), metadata: { generateName: 'app-' } };
  const { patch } = await admissions.mutate(sent(structuredClone(made), { namespace: 'shop' }));
  const patched = jsonPatch.applyPatch(made, JSON.parse(atob(patch!)), true).newDocument;
  expect(patched.spec.containers[0].resources.requests).toEqual({ cpu: '10m' });
  expect(await admissions.mutate(sent(patched, { namespace: 'shop' }))).toEqual({ allowed: true });
});

describe('seeded fuzzing', () => {
  const { spec } = parse(readFileSync(packagePath('policies/presets/baseline.yaml'), 'utf8'));
  const rules = [
    ...spec.rules,
    DEFAULTED,
    { name: 'capped', nodePoolLimits: { required: ['cpu'], defaults: { cpu: '9' } } },
  ];
  const { admissions } = offlineAdmissions({ spec: { rules }, stored: [deployment('api')] });
  const samples = [
    pod('app', { requests: {} }),
    deployment('api', { replicas: 2 }),
    disruptionBudget('api'),
    nodePool(),
    nodeClass(),
    policy('p', [SIZED]),
  ]
    .flatMap((object) => [
      admissionReview(object),
      admissionReview(object, { operation: 'UPDATE', oldObject: object }),
    ])
    .concat(admissionReview(scaleTo(2), SCALE))
    .map((review) => JSON.stringify(review));

  /** Either a clear refusal, or an answer to that request from both webhooks. */
  async function expectHandled(body: Buffer): Promise<'refused' | 'answered'> {
    for (const answer of [admissions.mutate, admissions.validate]) {
      let request;
      try {
        request = parseReview(body);
      } catch (error) {
        expect(error).toBeInstanceOf(BadRequest);
        return 'refused';
      }
      const { response } = JSON.parse(serializeReview(request.uid, await answer(request)));
      expect(response).toMatchObject({
        uid: request.uid,
        allowed: answer === admissions.mutate ? true : expect.any(Boolean),
      });
    }
    return 'answered';
  }

  function placesIn(value: Json): [Json, string][] {
    if (typeof value !== 'object' || value === null) return [];
    return Object.keys(value).flatMap((key): [Json, string][] => [[value, key], ...placesIn(value[key])]);
  }

  test('any value in any place of a review', async () => {
    const odd = fc.oneof(
      fc.jsonValue({ maxDepth: 2 }),
      fc.constantFrom(undefined, [null], 'constructor', JSON.parse('{"__proto__":{"polluted":1}}')),
    );
    const outcomes = new Set<string>();
    await fc.assert(
      fc.asyncProperty(
        fc.constantFrom(...samples),
        fc.array(fc.tuple(fc.nat(), odd), { minLength: 1, maxLength: 3 }),
        async (sample, edits) => {
          const review = JSON.parse(sample);
          const places = placesIn(review);
          for (const [place, value] of edits) Reflect.set(...places[place % places.length]!, value);
          outcomes.add(await expectHandled(Buffer.from(JSON.stringify(review))));
        },
      ),
      { numRuns: 3000 },
    );
    expect(outcomes.size).toBe(2);
    expect({}).not.toHaveProperty('polluted');
  });

  test('any bytes spliced into a review', async () => {
    await fc.assert(
      fc.asyncProperty(
        fc.constantFrom(...samples),
        fc.nat(),
        fc.nat(8),
        fc.uint8Array({ maxLength: 8 }),
        async (sample, place, cut, bytes) => {
          const at = place % sample.length;
          await expectHandled(
            Buffer.concat([Buffer.from(sample.slice(0, at)), bytes, Buffer.from(sample.slice(at + cut))]),
          );
        },
      ),
      { numRuns: 1000 },
    );
  });
});
