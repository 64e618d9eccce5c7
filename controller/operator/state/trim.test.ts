import { describe, expect, test } from '@jest/globals';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { trimPod } from './trim.js';

describe('trimmed pods', () => {
  const replica = (nodeName: string, kind = 'ReplicaSet', apiVersion = 'apps/v1'): Pod => {
    const container = {
      name: 'app',
      resources: { limits: { cpu: '1' } },
      env: [{ name: 'TOKEN', value: 'secret' }],
    };
    return {
      metadata: {
        annotations: { 'karpenter.sh/do-not-disrupt': 'true', note: 'long' },
        ownerReferences: [{ apiVersion, kind, name: 'o', uid: 'u', controller: true }],
      },
      spec: { nodeName, containers: [container] },
    };
  };

  test('replicas share their parts, and keep only what planning reads', () => {
    const [one, other] = [trimPod(replica('a')), trimPod(replica('b'))];
    expect(one.spec.containers).toBe(other.spec.containers);
    expect([one.spec.nodeName, other.spec.nodeName]).toEqual(['a', 'b']);
    expect(one.spec.containers).toEqual([{ name: 'app', resources: { limits: { cpu: '1' } } }]);
    expect(one.metadata.annotations).toEqual({ 'karpenter.sh/do-not-disrupt': 'true' });
  });

  test('a field, a volume or a condition that Kubernetes adds later is kept', () => {
    const { metadata, spec } = replica('a');
    const added = {
      newField: 1,
      containers: [{ name: 'app', newField: 2 }],
      volumes: [{ name: 'data', newSource: {} }],
    };
    const token = { name: 'kube-api-access-x7k2p', projected: {} };
    const status = { conditions: [{ type: 'NewCondition', status: 'True' as const, message: 'why' }] };
    const trimmed = trimPod({
      metadata,
      spec: { ...spec, ...added, volumes: [token, ...added.volumes] },
      status,
    });
    expect(trimmed).toMatchObject({ spec: added, status });
  });

  test("an operator's pod keeps all that a rule may judge its replacement by", () => {
    const pod = replica('a', 'Cluster', 'example.com/v1');
    expect(trimPod(pod)).toMatchObject({ ...pod });
  });
});
