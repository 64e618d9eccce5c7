import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { selects } from '../model/selector.js';
import { autoscaler, budget, exception, ownedBy, pod, workload } from '../testing/objects.js';
import { checked, worldOf } from '../testing/worlds.js';
import { mustYield, pdbsToGenerate } from './generated-pdbs.js';

const RULE = { requirePDB: { onCreate: 'Deny', generate: { maxUnavailable: '25%' } } };
const API = workload({ replicas: 3, meta: { uid: 'u-1' } });
const generatedAmong = (objects, rule = RULE, pods = []) =>
  pdbsToGenerate('shop', worldOf(rule, objects), pods);
const namesAmong = (...given) => generatedAmong(...given).map(({ metadata }) => metadata.name);

test('an uncovered service passes, and gets a budget that it owns', () => {
  expect(checked(RULE, API).findings).toEqual([]);
  expect(generatedAmong([API])).toMatchObject([
    {
      metadata: {
        name: 'api-deployment-banister',
        ownerReferences: [{ apiVersion: 'apps/v1', kind: 'Deployment', uid: 'u-1' }],
      },
      spec: { maxUnavailable: '25%', selector: API.spec.selector },
    },
  ]);
});

test('only where an enforced rule binds a service that needs one', () => {
  expect(namesAmong([API], { ...RULE, mode: 'Warn' })).toEqual([]);
  expect(namesAmong([API, exception()])).toEqual([]);
  expect(namesAmong([workload()])).toEqual([]);
  expect(namesAmong([workload(), autoscaler(1)])).toHaveLength(1);
});

test("a team's budget is no overlap, and displaces it, even one that protects nothing", () => {
  const stored = [API, ...generatedAmong([API])];
  const theirs = budget({ maxUnavailable: '100%' });
  expect(checked({ drainablePDB: {} }, theirs, stored).findings).toEqual([]);
  expect(namesAmong([...stored, theirs])).toEqual([]);
  expect(mustYield(stored[1], worldOf(RULE, [...stored, theirs]).facts)).toBe(true);
  expect(checked(RULE, API, [...stored, theirs]).allowed).toBe(false);
});

test('it yields to a budget on a label that only a running pod has', () => {
  const primary = budget({ minAvailable: 1, selector: { matchLabels: { role: 'primary' } } });
  expect(namesAmong([API, primary], RULE, [pod()])).toHaveLength(1);
  expect(namesAmong([API, primary], RULE, [pod({}, { labels: { app: 'api', role: 'primary' } })])).toEqual(
    [],
  );
});

test("it is not made over an operator's pod, for which Kubernetes could not compute it", () => {
  expect(namesAmong([API], RULE, [pod({}, ownedBy('ReplicaSet', 'api-1'))])).toHaveLength(1);
  expect(namesAmong([API], RULE, [pod({}, ownedBy('Kafka', 'main', 'kafka.test/v1'))])).toEqual([]);
});

test('it always keeps a pod, and never holds one that is not Ready', () => {
  const [{ spec }] = generatedAmong([API], { requirePDB: { generate: { maxUnavailable: 5 } } });
  expect(spec).toMatchObject({ maxUnavailable: 2, unhealthyPodEvictionPolicy: 'AlwaysAllow' });
});

test('the longest name gives a valid one', () => {
  const [name] = namesAmong([
    workload({ name: 'a'.repeat(253), replicas: 2, labels: { app: 'a' }, meta: { uid: 'u-1' } }),
  ]);
  expect(name).toMatch(/^a+u-1-deployment-banister$/);
  expect(name).toHaveLength(253);
});

test('whatever labels are shared, no pod comes under two budgets, no drain is blocked, and a second pass changes nothing', () => {
  const labels = fc.dictionary(fc.constantFrom('app', 'tier', 'track'), fc.constantFrom('a', 'b'), {
    minKeys: 1,
  });
  const kind = fc.constantFrom('Deployment', 'Deployment', 'StatefulSet', 'DaemonSet', 'Job');
  const services = fc.array(fc.record({ kind, labels, replicas: fc.integer({ min: 1, max: 4 }) }), {
    maxLength: 5,
  });
  let made = 0;
  fc.assert(
    fc.property(services, fc.array(labels, { maxLength: 2 }), (options, selectors) => {
      const workloads = options.map((it, index) =>
        workload({ ...it, name: `w${index}`, meta: { uid: `u${index}` } }),
      );
      const theirs = selectors.map((matchLabels, index) =>
        budget({ maxUnavailable: 1, selector: { matchLabels } }, `t${index}`),
      );
      const generated = generatedAmong([...workloads, ...theirs]);
      const all = [...workloads, ...theirs, ...generated];
      made += generated.length;
      for (const { kind, spec } of workloads) {
        const pod = {
          ...spec.template.metadata.labels,
          ...(kind === 'Job' && { 'batch.kubernetes.io/job-name': 'j' }),
        };
        const over = (pdbs) => pdbs.filter((pdb) => selects(pdb.spec.selector, pod)).length;
        if (over(generated) > 0) expect([over(generated), over(theirs)]).toEqual([1, 0]);
      }
      for (const pdb of generated) expect(checked({ drainablePDB: {} }, pdb, all).findings).toEqual([]);
      expect(generated.filter((pdb) => mustYield(pdb, worldOf(RULE, all).facts))).toEqual([]);
      expect(generatedAmong(all)).toEqual(generated);
    }),
  );
  expect(made).toBeGreaterThan(20);
});
