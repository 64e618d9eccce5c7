import { readFileSync } from 'node:fs';
import { afterEach, describe, expect, jest, test } from '@jest/globals';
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
import { silentLogger } from '../../kube/index.js';
import { podRequests } from '../../policies/rules/pod-requests.js';
import { offlineAdmissions } from '../testing/offline.js';
import { EVERY_RULE, variedCluster, variedObject } from '../testing/varied-objects.js';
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

describe('a fault in a rule', () => {
  afterEach(() => void jest.restoreAllMocks());
  const plant = (method: 'checkWorkload' | 'mutatePod') =>
    jest.spyOn(podRequests, method).mockImplementation(() => {
      throw new TypeError('planted');
    });

  test.each([
    ['checkWorkload', 'validate', pod('app')],
    ['mutatePod', 'mutate', pod('app')],
    ['mutatePod', 'validate', deployment('api')],
  ] as const)(
    'in %s admits with a warning at /%s, and is logged and counted',
    async (method, stage, object) => {
      plant(method);
      const logged = jest.spyOn(silentLogger, 'error');
      const { admissions, metrics } = offlineAdmissions({ spec: { rules: [DEFAULTED] } });
      const response = await admissions[stage](sent(object));
      expect(response).toMatchObject({ allowed: true, warnings: [expect.stringContaining('judge')] });
      expect(logged).toHaveBeenCalledWith(
        expect.objectContaining({ err: expect.any(Error) }),
        'cannot judge',
      );
      metrics.countAdmission(stage, sent(object), response, 0);
      expect(await metrics.registry.metrics()).toContain('result="error"');
    },
  );

  test.each(['checkWorkload', 'mutatePod'] as const)('in %s fails the fuzzer', async (method) => {
    plant(method);
    await expect(fuzzValidObjects({ numRuns: 100, endOnFailure: true })).rejects.toMatchObject({
      cause: { message: expect.stringContaining('planted') },
    });
  });
});

/** Sends objects that the API server could pass on, as a change to a cluster of such objects. Gives the verdicts. */
async function fuzzValidObjects(options: fc.Parameters<unknown>): Promise<Set<boolean>> {
  const verdicts = new Set<boolean>();
  const logged = jest.spyOn(silentLogger, 'error');
  const sender = fc.constantFrom('developer', 'system:serviceaccount:kube-system:replicaset-controller');
  const property = fc.asyncProperty(
    variedObject,
    variedCluster,
    fc.boolean(),
    sender,
    async ([object, oldObject], cached, isUpdate, username) => {
      logged.mockClear();
      const { admissions } = offlineAdmissions({ spec: { rules: EVERY_RULE }, cached });
      const changes = { userInfo: { username }, ...(isUpdate && { operation: 'UPDATE', oldObject }) };
      for (const stage of ['mutate', 'validate'] as const) {
        const request = JSON.parse(JSON.stringify(sent(object, changes)));
        const response = await admissions[stage](request);
        // A draft shares its lists with the request, so a rule that changed one would lose its patch.
        expect(request.object.spec).toEqual(object.spec);
        const faults = logged.mock.calls.map(([{ err }]: Json) => (err.cause ?? err).stack);
        if (faults.length > 0) throw new Error(faults.join('\n'));
        expect(response.auditAnnotations?.error).toBeUndefined();
        verdicts.add(response.allowed);
      }
    },
  );
  await fc.assert(property, options).finally(() => logged.mockRestore());
  return verdicts;
}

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

  /** Either a clear refusal, or an answer from both webhooks. No API server sends most of these, so a rule may throw. */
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

  test('no valid object makes a rule throw', async () => {
    expect(await fuzzValidObjects({ numRuns: Number(process.env.FUZZ_RUNS ?? 500) })).toEqual(
      new Set([true, false]),
    );
  }, 600_000);

  test('no value in a policy or an exception, whose CRDs keep anything, makes the webhook throw', async () => {
    const exception = {
      ...policy('e', []),
      kind: 'GuardrailException',
      spec: {
        policy: 'p',
        rules: ['a'],
        reason: 'a',
        expiresAt: '2099-01-01T00:00:00Z',
        match: { names: ['a'] },
      },
    };
    const objects = [exception, ...EVERY_RULE.map((rule) => policy('p', [rule], { mode: 'Audit' }))];
    await fc.assert(
      fc.asyncProperty(
        fc.constantFrom(...objects),
        fc.nat(),
        fc.jsonValue({ maxDepth: 2 }),
        async (sample, place, value) => {
          const object = JSON.parse(JSON.stringify(sample));
          const places = [[object, 'spec'], ...placesIn(object.spec)] as [Json, string][];
          Reflect.set(...places[place % places.length]!, value);
          const response = await admissions.validate(sent(object, { dryRun: true }));
          expect(response.auditAnnotations?.error).toBeUndefined();
        },
      ),
      { numRuns: 1000 },
    );
  });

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
