import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { RULES } from '../rules/index.js';
import { exception } from '../testing/objects.js';
import { policyOf, problemsOf } from '../testing/worlds.js';
import { compileException, compilePolicy } from './compile.js';
import { formatProblems } from './problems.js';

const SIZED = { podRequests: {} };

describe('an invalid policy names the field and the cause', () => {
  test.each([
    [[SIZED], { macth: {} }, 'spec.macth: unknown field "macth". Did you mean "match"?'],
    [
      [SIZED],
      { mode: 'enforce' },
      'spec.mode: must be one of Audit, Warn, Enforce; found "enforce". Did you mean "Enforce"?',
    ],
    [[SIZED], { match: { namespaces: 'shop' } }, 'spec.match.namespaces: must be a list; found "shop".'],
    [[], {}, 'spec.rules: must not be empty.'],
    [
      [{ podRequest: {} }],
      {},
      'spec.rules[0].podRequest: unknown field "podRequest". Did you mean "podRequests"?',
    ],
    [[{ podRequests: null }], {}, 'spec.rules[0].podRequests: must be a map; found nothing.'],
    [[{ ...SIZED, drainablePDB: {} }], {}, expect.stringMatching(/^spec.rules\[0\]: has several types/)],
    [[{}], {}, expect.stringMatching(/^spec.rules\[0\]: needs a type, one of: .*podRequests/)],
    [[SIZED, SIZED], {}, 'spec.rules[1].name: "rule" names an earlier rule too.'],
    [[{ tolerationGate: {} }], {}, 'spec.rules[0].tolerationGate.taints: is required.'],
    [
      [{ requirePDB: { gracePeriod: '2d' } }],
      {},
      'spec.rules[0].requirePDB.gracePeriod: must be a duration such as 90s, 2m or 720h; found "2d".',
    ],
    [
      [{ podRequests: { defaults: { memory: '1GB' } } }],
      {},
      expect.stringMatching(/defaults.memory: must be a quantity .* found "1GB"/),
    ],
    [
      [{ podRequests: { requests: ['cpus'] } }],
      {},
      'spec.rules[0].podRequests.requests[0]: "cpus" is no resource. Did you mean "cpu"?',
    ],
    [
      [{ ...SIZED, match: { objectSelector: { matchExpressions: [{ key: 'a', operator: 'In' }] } } }],
      {},
      'spec.rules[0].match.objectSelector.matchExpressions[0].values: must not be empty for the operator In.',
    ],
    [
      [
        {
          tolerationGate: {
            taints: [{ key: 'k' }],
            allowedNamespaceSelector: { matchExpressions: [{ key: 'a', operator: 'NotIn' }] },
          },
        },
      ],
      {},
      'spec.rules[0].tolerationGate.allowedNamespaceSelector.matchExpressions[0].values: must not be empty for the operator NotIn.',
    ],
  ])('%j %j', (rules, spec, problem) => expect(problemsOf(rules, spec)).toEqual([problem]));

  test('all problems come at once', () => {
    expect(problemsOf([{ podRequests: { request: [] } }], { mode: 'On' })).toHaveLength(2);
  });

  test('a field beside spec is one too', () => {
    expect(compilePolicy({ ...policyOf(SIZED), match: {} })).toMatchObject({
      policy: undefined,
      problems: [{ path: 'match' }],
    });
  });
});

test("a rule's mode overrides its policy's, and Audit is the default", () => {
  const { policy } = compilePolicy(
    policyOf([SIZED, { name: 'loud', mode: 'Warn', ...SIZED }], { mode: undefined }),
  );
  expect(policy.rules.map(({ mode }) => mode)).toEqual(['Audit', 'Warn']);
});

test.each([
  [{ expiresAt: '2027-03-01' }, /spec.expiresAt: must be a time/],
  [{ expiresAt: '2027-02-30T00:00:00Z' }, /spec.expiresAt: must be a time/],
  [{ reason: ' ' }, /spec.reason/],
  [{ rule: ['a'] }, /Did you mean "rules"/],
  [{ match: { namespaces: [] } }, 'spec.match.namespaces: must not be empty'],
])('an exception with %j is refused', (spec, problem) => {
  const compiled = compileException(exception(spec));
  expect(compiled.exception).toBeUndefined();
  expect(formatProblems(compiled.problems)).toEqual([expect.stringMatching(problem)]);
});

test('any JSON gives a policy or problems, and never a crash', () => {
  const bodies = Object.entries(RULES).map(([type, { schema }]) =>
    fc
      .dictionary(
        fc.constantFrom('__proto__', 'constructor', ...Object.keys(schema.properties)),
        fc.jsonValue({ maxDepth: 2 }),
        { maxKeys: 2 },
      )
      .map((params) => ({ name: 'rule', [type]: params })),
  );
  const spec = fc.oneof(
    fc.jsonValue(),
    fc.record({ rules: fc.array(fc.oneof(fc.jsonValue(), ...bodies), { maxLength: 2 }) }),
  );
  fc.assert(
    fc.property(spec, (written) => {
      const { policy, problems } = compilePolicy({
        metadata: { name: 'fuzzed' },
        spec: JSON.parse(JSON.stringify(written)),
      });
      expect(problems.length === 0).toBe(policy !== undefined);
      for (const { path, message } of problems)
        expect(`${path} ${message}`).toMatch(/^spec(?!.*Cannot read)/s);
    }),
    { numRuns: 2000 },
  );
});
