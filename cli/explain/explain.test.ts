import { describe, expect, test } from '@jest/globals';
import { boundTo, nodePool, oneOf, pendingPods, sized } from '../../controller/plan/testing/builders.js';
import { deployment, nodeClass } from '../../e2e/support/builders.js';
import { MINUTE } from '../../policies/model/duration.js';
import { timestamp } from '../../policies/model/objects.js';
import { banister } from '../testing/banister.js';

const explain = (args: string, ...items: object[]) =>
  banister(['explain', ...args.split(' '), '-'], {
    stdin: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
  });
const ago = (minutes: number) => timestamp(Date.now() - minutes * MINUTE);
const stored = (object, more = {}) => ({
  ...object,
  ...more,
  metadata: { ...object.metadata, uid: object.metadata.name, creationTimestamp: ago(90) },
});
const pod = stored(pendingPods('api', 1, sized('1', '1Gi'), 'default')[0]);
const pool = stored(nodePool());

describe('workloads', () => {
  const api = deployment('api', { replicas: 6, requests: { cpu: '1500m', memory: '1Gi' } });

  test.each(['deploy/api', 'Deployments.apps/default/api', 'deployment api'])(
    '%s is a Deployment',
    async (name) => {
      expect((await explain(name, nodePool(), api)).stdout).toMatch(/^Deployment default\/api: 6 pods\./);
    },
  );

  test('every obstacle is named, and the advice places all replicas', async () => {
    const requirements = [oneOf('node.kubernetes.io/instance-type', 't3.nano')];
    const taints = [{ key: 'batch', effect: 'NoSchedule' as const }];
    const closed = nodePool('closed', { requirements, taints, limits: { cpu: 0 } });
    const { stdout, code } = await explain('sts/api', closed, { ...api, kind: 'StatefulSet' });
    expect(stdout).toMatch(
      /Each of 6 pods .* Add a toleration for batch:NoSchedule\.\n +Let the pool launch \S+: allow .*\n +Raise spec\.limits\.cpu to \d+\.\n +With these changes/s,
    );
    expect(code).toBe(1);
  });

  test('pods that were never made are told from those that wait', async () => {
    const conditions = [{ type: 'ReplicaFailure', status: 'True', message: 'exceeded quota: small' }];
    const { stdout } = await explain('deploy/api', pool, pod, stored(api, { status: { conditions } }));
    expect(stdout).toContain(
      'It wants 6 replicas, and has 0 pods.\n  Kubernetes says: exceeded quota: small',
    );
  });

  test.each([
    ['deploy/ap', 'there is no Deployment "default/ap". Did you mean "default/api"?'],
    ['sts/api', 'there is no StatefulSet "default/api"'],
    ['nodepool/defualt', 'Did you mean "default"?'],
    ['svc/api', 'write pod/NAME, deploy/NAME'],
  ])('%s is an error', async (subject, message) => {
    expect(await explain(subject, nodePool(), api)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(message),
    });
  });
});

describe('a node class', () => {
  test('that is not Ready is named with its cause and its age', async () => {
    const broken = (type: string) => ({
      status: {
        conditions: [
          { type, status: 'False', reason: 'Any', message: 'no subnet', lastTransitionTime: ago(62.1) },
        ],
      },
    });
    const { stdout } = await explain(
      'po/api-0',
      pod,
      stored(pool, broken('NodeClassReady')),
      stored(nodeClass(), broken('Ready')),
    );
    expect(stdout).toMatch(/EC2NodeClass "default" is not Ready: no subnet \(for 1h\d+m/);
  });

  test('is missing if a dump has only others, and is assumed beside manifests', async () => {
    expect((await explain('nodepool/default', pool, stored(nodeClass('other')))).stdout).toContain(
      'It cannot launch: EC2NodeClass "default" does not exist.',
    );
    expect((await explain('pod/api-0', pod, nodePool(), nodeClass('other'))).stdout).toMatch(
      /gets a new .*"default" was not found, so default settings are assumed/s,
    );
  });
});

describe("the controller's events", () => {
  const refusal = (minutes: number, more = {}) => ({
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { name: 'event', namespace: 'default' },
    involvedObject: { uid: 'api-0' },
    source: { component: 'banister' },
    reason: 'FailedScheduling',
    message: 'NoCapacity: Pool default: there is no capacity.',
    lastTimestamp: ago(minutes),
    ...more,
  });

  test.each([
    ['a recent one', refusal(1), 'Unschedulable'],
    ['an old one', refusal(20), 'NeedsNode'],
    ["one of an earlier pod's", refusal(1, { involvedObject: { uid: 'other' } }), 'NeedsNode'],
    ["one of kube-scheduler's", refusal(1, { source: { component: 'default-scheduler' } }), 'NeedsNode'],
    ['one whose cause is gone', refusal(1, { message: 'LimitReached: Pool default: full.' }), 'NeedsNode'],
    ['a damaged one', refusal(1, { message: 7, lastTimestamp: {} }), 'NeedsNode'],
  ])('%s', async (_, event, state) => {
    expect(JSON.parse((await explain('pod/api-0 -o json', pod, pool, event)).stdout)).toMatchObject({
      state,
    });
  });

  test('are said to be lacking', async () => {
    expect((await explain('pod/api-0', pod, pool)).stdout).toContain(
      'Whether the cloud has capacity is not known',
    );
  });
});

test('a drain in a dump has its pod, its cost and its deadline', async () => {
  const labels = { 'node.kubernetes.io/instance-type': 'm5.large', 'karpenter.sh/nodepool': 'default' };
  const node = {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name: 'old', labels },
    spec: { providerID: 'id' },
  };
  const nodeClaim = {
    apiVersion: 'karpenter.sh/v1',
    kind: 'NodeClaim',
    metadata: { name: 'claim', labels, deletionTimestamp: ago(600) },
    spec: { ...pool.spec.template.spec, terminationGracePeriod: '48h' },
    status: { providerID: 'id' },
  };
  const kept = boundTo('old', {
    ...pod,
    metadata: { ...pod.metadata, annotations: { 'karpenter.sh/do-not-disrupt': 'true' } },
  });
  expect((await explain('node/old', pool, node, nodeClaim, kept)).stdout).toMatch(
    /It is draining \(for 10h.*held: pod default\/api-0 has karpenter.*\$0\.096 an hour, \$0\.96\d so far\.\n +At \S+ it goes/s,
  );
});
