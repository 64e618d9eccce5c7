import { expect, jest, test } from '@jest/globals';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { admissionBlocker } from '../../plan/disruption/blockers.js';
import { MemoryApi } from '../testing/memory-api.js';

const NO_DEBUG = "object.spec.containers.all(c, c.?env.orValue([]).all(e, e.name != 'DEBUG'))";

function scene() {
  const api = new MemoryApi();
  const { state } = api.context();
  const owner = { apiVersion: 'example.com/v1', kind: 'Cluster', name: 'db', uid: 'u', controller: true };
  const container = { name: 'db', args: ['long'], env: [{ name: 'DEBUG', value: 'long' }] };
  api.put({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'db-1', namespace: 'a', ownerReferences: [owner], annotations: { note: 'long' } },
    spec: { nodeName: 'n', containers: [container] },
  } as Pod);
  const setRule = (rule: object, mode = 'Enforce') =>
    api.put({
      apiVersion: 'banister.dev/v1',
      kind: 'GuardrailPolicy',
      metadata: { name: 'p' },
      spec: { mode, rules: [{ name: 'r', ...rule }] },
    });
  const blocker = (snapshot = state.snapshot()) => admissionBlocker(snapshot, snapshot.pods)?.message;
  return { api, state, setRule, blocker, cached: () => state.pods.list()[0] };
}

const cel = (expression: string, more = {}) => ({ cel: { kinds: ['Pod'], expression, ...more } });

test("an operator's pod keeps only what the enforced rules read, as they come and go", () => {
  const { api, setRule, blocker, cached } = scene();
  setRule(cel(NO_DEBUG), 'Warn');
  expect(JSON.stringify(cached())).not.toMatch(/long|DEBUG/);
  expect(blocker()).toBeUndefined();

  const policy = setRule(cel(NO_DEBUG));
  expect(cached().spec.containers).toEqual([{ name: 'db', env: [{ name: 'DEBUG' }] }]);
  expect(blocker()).toContain('would be refused: [r]');

  api.drop(policy);
  expect(JSON.stringify(cached())).not.toMatch(/long|DEBUG/);
});

test('a built-in rule, and a message that reads more than its rule, judge a trimmed pod', () => {
  const { setRule, blocker } = scene();
  setRule({ podRequests: { requests: ['cpu'] } });
  expect(blocker()).toContain('[r] spec.containers[0].resources.requests');
  setRule(cel('false', { messageExpression: "'it says ' + object.metadata.annotations.note" }));
  expect(blocker()).toContain('it says long');
});

test('until it has been read again for a new rule, a pod holds its node', () => {
  const { state, setRule, blocker } = scene();
  const refresh = jest.spyOn(state.pods, 'refresh').mockImplementation(() => undefined);
  setRule(cel(NO_DEBUG.replace('DEBUG', 'TRACE')));
  const meanwhile = state.snapshot();
  expect(blocker(meanwhile)).toContain('is being read again');

  refresh.mockRestore();
  state.pods.refresh();
  expect(blocker()).toBeUndefined();
  expect(blocker(meanwhile)).toContain('is being read again');
});
