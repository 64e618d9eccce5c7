import { describe, expect, test } from '@jest/globals';
import { MINUTE, SECOND } from '../../../policies/model/duration.js';
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Node, Pod, PodSpec, Taint } from '../../../policies/model/kubernetes.js';
import { hasCondition } from '../../../policies/model/objects.js';
import { blockingTaint, CORDON_TAINT, UNREGISTERED_TAINT } from '../../../policies/model/taints.js';
import { MemoryApi } from '../../operator/testing/memory-api.js';
import { POD_GROUPING } from '../../plan/constraints/index.js';
import { planAnnotations } from '../../plan/node-claims.js';
import { stateNodeOf } from '../../plan/state/state-node.js';
import { daemonSet, pendingPods, sized } from '../../plan/testing/builders.js';
import { initialize, register } from '../nodeclaim/registration.js';

const STARTUP: Taint = { key: 'example.com/starting', effect: 'NoSchedule' };
const UNTOUCHED = { cordoned: false, taints: [], isInitialized: true };
const CORDONED = { cordoned: true, isInitialized: false };
const RESERVED = { cordoned: false, taints: ['banister.dev/reserved'], isInitialized: false };

/** A node with a startup taint has registered for `own-0` and `own-1`, while `rivals` other pods wait. */
async function registered({ rivals = 1, spec = {} as Partial<PodSpec>, unschedulable = false } = {}) {
  const clock = { now: 0 };
  const api = new MemoryApi(() => clock.now);
  const context = api.context();
  const stored = <T extends Node | NodeClaim>(kind: string) => api.list<T>(kind)[0]!;
  const pod = (name: string) => api.get<Pod>({ kind: 'Pod', metadata: { namespace: 'shop', name } })!;
  const pods = [
    pendingPods('own', 2, sized('1', '1Gi', spec)),
    pendingPods('rival', rivals, sized('1', '1Gi')),
  ];
  for (const each of pods.flat()) api.put(each);
  api.put({
    kind: 'NodeClaim',
    metadata: { name: 'new', annotations: planAnnotations('', ['shop/own-0', 'shop/own-1']) },
    spec: {
      nodeClassRef: { name: 'default' },
      requirements: [],
      startupTaints: [STARTUP],
      resources: spec.containers?.[0]?.resources,
    },
    status: { providerID: 'id' },
  });
  api.put({
    kind: 'Node',
    metadata: { name: 'node' },
    spec: { providerID: 'id', taints: [UNREGISTERED_TAINT, STARTUP], unschedulable },
    status: { conditions: [{ type: 'Ready', status: 'True' }] },
  });
  await register(context, stored('NodeClaim'));
  const node = () => stored<Node>('Node');
  const changeNode = (changes: object) => api.mergePatch(node(), changes);
  return {
    api,
    context,
    pod,
    node,
    changeNode,
    planned: () => stateNodeOf(context.state.snapshot(), { node: node(), nodeClaim: stored('NodeClaim') }),
    bind: (name: string) => api.mergePatch(pod(name), { spec: { nodeName: 'node' } }),
    admits: (name: string) => !blockingTaint(node().spec?.taints, pod(name).spec.tolerations),
    start: () =>
      changeNode({ spec: { taints: node().spec?.taints?.filter(({ key }) => key !== STARTUP.key) } }),
    /** Reconciles twice, since a step's own write brings the next reconcile. */
    async after(ms = 0) {
      clock.now += ms;
      await initialize(context, stored('NodeClaim'));
      await initialize(context, stored('NodeClaim'));
      return {
        cordoned: node().spec?.unschedulable ?? false,
        taints: node().spec?.taints?.map(({ key }) => key),
        isInitialized: hasCondition(stored('NodeClaim'), 'Initialized'),
      };
    },
  };
}

async function reserved() {
  const scene = await registered();
  await scene.start();
  expect(await scene.after()).toEqual(RESERVED);
  return scene;
}

test('a node is cordoned while it starts, then takes only its own pods, then opens', async () => {
  const { after, start, admits, bind, planned, node } = await registered();
  expect(await after()).toMatchObject(CORDONED);
  expect(planned().taints).toEqual([]);
  await start();
  expect(await after()).toEqual(RESERVED);
  expect(planned().taints).toEqual([]);
  expect(['own-0', 'own-1', 'rival-0'].map(admits)).toEqual([true, true, false]);
  await bind('own-0');
  expect(await after()).toEqual(RESERVED);
  await bind('own-1');
  expect(await after()).toEqual(UNTOUCHED);
  expect(node().metadata.annotations).toEqual({});
});

test('with no other pod waiting, neither the node nor its pods are changed', async () => {
  const { after, start, pod } = await registered({ rivals: 0 });
  expect(await after()).toMatchObject({ cordoned: false });
  await start();
  expect(await after()).toEqual(UNTOUCHED);
  expect(pod('own-0').spec.tolerations).toBeUndefined();
});

test('a pod that is nominated later is let in too, and keeps its own tolerations', async () => {
  const { after, admits, api, context, pod } = await reserved();
  const own = { key: 'team', operator: 'Exists' };
  await api.mergePatch(pod('rival-0'), { spec: { tolerations: [own] } });
  context.state.nominations.nominate('shop/rival-0', 'new');
  await after();
  expect(admits('rival-0')).toBe(true);
  expect(pod('rival-0').spec.tolerations).toEqual([own, expect.anything()]);
});

test('the toleration does not tell replicas apart', async () => {
  const { after, start, pod, bind, context } = await registered({ spec: { tolerations: [{ key: 'team' }] } });
  const before = pod('own-0');
  await start();
  await after();
  expect(pod('own-0').spec.tolerations).toHaveLength(2);
  expect(POD_GROUPING.signatureOf(pod('own-0'))).toBe(POD_GROUPING.signatureOf(before));
  await bind('own-0');
  expect(context.state.podAt('shop/own-0')?.spec.tolerations).toEqual([{ key: 'team' }]);
});

describe('DaemonSets', () => {
  async function awaitingAgent() {
    const scene = await registered();
    scene.api.put(daemonSet('agent', sized('100m', '64Mi')));
    scene.api.put(daemonSet('elsewhere', sized('100m', '64Mi', { nodeSelector: { gpu: 'true' } })));
    await scene.after(MINUTE);
    await scene.start();
    expect(await scene.after()).toMatchObject(CORDONED);
    return scene;
  }

  test('go first', async () => {
    const { api, after } = await awaitingAgent();
    const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'DaemonSet', name: 'agent', controller: true }];
    const spec = sized('100m', '64Mi', { nodeName: 'node' });
    api.put({ kind: 'Pod', metadata: { namespace: 'shop', name: 'agent', ownerReferences }, spec });
    expect(await after()).toEqual(RESERVED);
  });

  test('keep their room on a node whose own pods have gone elsewhere', async () => {
    const { api, after, pod } = await awaitingAgent();
    for (const name of ['own-0', 'own-1']) await api.mergePatch(pod(name), { spec: { nodeName: 'other' } });
    expect(await after()).toMatchObject(CORDONED);
    expect(await after(5 * SECOND)).toEqual(UNTOUCHED);
  });

  test('that a busy kube-scheduler has not bound yet are let past the taint, and awaited', async () => {
    const { api, after, admits, bind } = await awaitingAgent();
    const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'DaemonSet', name: 'agent', controller: true }];
    for (const name of ['node', 'other']) {
      const nodeSelectorTerms = [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [name] }] }];
      const affinity = {
        nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } },
      };
      const metadata = { namespace: 'shop', name: `for-${name}`, ownerReferences };
      api.put({ kind: 'Pod', metadata, spec: { ...sized('100m', '64Mi'), affinity } });
    }
    for (const name of ['own-0', 'own-1']) await bind(name);
    expect(await after(5 * SECOND)).toEqual(RESERVED);
    expect(['for-node', 'for-other'].map(admits)).toEqual([true, false]);
    await bind('for-node');
    expect(await after()).toEqual(UNTOUCHED);
  });

  test('are awaited for only a few seconds', async () => {
    const { after } = await awaitingAgent();
    expect(await after(4 * SECOND)).toMatchObject(CORDONED);
    expect(await after(SECOND)).toEqual(RESERVED);
  });

  test('can still come while the pods wait for a device', async () => {
    const { containers } = sized('1', '1Gi', {}, { 'nvidia.com/gpu': '1' });
    const { after, start, changeNode } = await registered({ spec: { containers } });
    await start();
    expect(await after(MINUTE)).toEqual({ ...CORDONED, taints: [CORDON_TAINT.key] });
    await changeNode({ status: { allocatable: { 'nvidia.com/gpu': '1' } } });
    expect(await after()).toEqual(RESERVED);
  });
});

describe('a node is not held', () => {
  test('for more than a minute by pods that do not bind', async () => {
    const { after } = await reserved();
    expect(await after(59 * SECOND)).toEqual(RESERVED);
    expect(await after(SECOND)).toEqual(UNTOUCHED);
  });

  test('for more than five minutes while it does not start', async () => {
    const { after } = await registered();
    expect(await after(5 * MINUTE)).toEqual({ cordoned: false, taints: [STARTUP.key], isInitialized: false });
  });

  test('from a pod that tolerates its startup taint, and may be what clears it', async () => {
    const { after, admits } = await registered({ spec: { tolerations: [STARTUP] } });
    await after();
    expect(admits('own-0')).toBe(true);
  });

  test('for pods that are gone', async () => {
    const { after, api, pod, start } = await registered();
    for (const name of ['own-0', 'own-1']) api.drop(pod(name));
    await start();
    expect(await after()).toEqual(UNTOUCHED);
  });

  test('when a pod may not be changed', async () => {
    const { after, api, start } = await registered();
    await start();
    const mergePatch = api.mergePatch.bind(api);
    api.mergePatch = (object, changes) =>
      object.kind === 'Pod' ? Promise.reject(new Error('denied')) : mergePatch(object, changes);
    expect(await after()).toEqual(UNTOUCHED);
  });

  test('once someone uncordons it', async () => {
    const { after, start, changeNode } = await registered();
    await changeNode({ spec: { unschedulable: null } });
    await start();
    expect(await after()).toEqual(UNTOUCHED);
  });

  test('by a deadline that cannot be read', async () => {
    const { after, changeNode } = await reserved();
    await changeNode({ metadata: { annotations: { 'banister.dev/reserved-until': 'soon' } } });
    expect(await after()).toEqual(UNTOUCHED);
  });
});

test("someone else's cordon stays, from before the reservation or from after its taint", async () => {
  const early = await registered({ unschedulable: true });
  await early.start();
  expect(await early.after(10 * MINUTE)).toMatchObject({ cordoned: true });
  const late = await reserved();
  await late.changeNode({ spec: { unschedulable: true } });
  expect(await late.after()).toMatchObject({ cordoned: true, taints: [CORDON_TAINT.key] });
});

test('a reservation ends although another controller has initialized the NodeClaim', async () => {
  const { api, start, after } = await registered();
  start();
  const conditions = [{ type: 'Initialized', status: 'True' }];
  api.mergePatch(api.list<NodeClaim>('NodeClaim')[0]!, { status: { conditions } });
  await after(10 * MINUTE);
  expect(await after(10 * MINUTE)).toEqual(UNTOUCHED);
});
