import { expect, test } from '@jest/globals';
import { podFromTemplate, podSize } from '../model/pods.js';
import { exception, ownedBy, pod, pool, workload } from '../testing/objects.js';
import { worldOf } from '../testing/worlds.js';
import { guardrailsOf } from './guardrails.js';

const UNSIZED = { containers: [{ name: 'app' }] };
const taints = [{ key: 'spot' }];

test("a DaemonSet's pod is sized after mutation, and tolerates what Kubernetes adds", () => {
  const daemonSet = workload({ kind: 'DaemonSet', spec: UNSIZED });
  const guardrails = guardrailsOf(worldOf({ podRequests: { defaults: { cpu: '250m' } } }));
  const { spec } = guardrails.admitted(podFromTemplate(daemonSet.spec.template, daemonSet));
  expect(podSize(spec).cpu).toBe(250);
  expect(spec.tolerations).toHaveLength(6);
});

test('only an enforced, unexcepted gate binds the planner', () => {
  const gates = (rule, objects = []) => guardrailsOf(worldOf(rule, objects)).gates(pod());
  expect(gates({ tolerationGate: { taints } })).toEqual([{ rule: 'test/rule', taints }]);
  expect(gates({ tolerationGate: { taints, allowedNamespaces: ['shop'] } })).toEqual([]);
  expect(gates({ tolerationGate: { taints }, mode: 'Warn' })).toEqual([]);
  expect(gates({ tolerationGate: { taints } }, [exception()])).toEqual([]);
});

test("an operator's replacement pod can be refused, and a ReplicaSet's cannot", () => {
  const operated = pod({ ...UNSIZED, nodeName: 'n1' }, ownedBy('Cluster', 'db', 'postgresql.cnpg.io/v1'));
  const strict = guardrailsOf(worldOf({ podRequests: { requests: ['cpu'] } }));
  expect(strict.refusals(operated)).toMatchObject([{ rule: 'rule', action: 'deny' }]);
  expect(strict.refusals(pod(UNSIZED, ownedBy('ReplicaSet', 'api')))).toEqual([]);
  const filling = guardrailsOf(worldOf({ podRequests: { requests: ['cpu'], defaults: { cpu: 1 } } }));
  expect(filling.refusals(operated)).toEqual([]);
});

test('a pool that breaks a rule is reported in any mode', () => {
  const guardrails = guardrailsOf(worldOf({ mode: 'Audit', nodePoolLimits: { required: ['cpu'] } }));
  expect(guardrails.poolFindings(pool('p'))).toMatchObject([{ type: 'nodePoolLimits' }]);
});
