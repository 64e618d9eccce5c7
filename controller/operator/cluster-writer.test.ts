import { expect, test } from '@jest/globals';
import { ApiError, KubeClient } from '../../kube/index.js';
import { apiServerWriter } from './cluster-writer.js';

test.each([
  [429, "Cannot evict pod as it would violate the pod's disruption budget.", 'blocked'],
  [429, 'admission webhook "db.example.com" denied the request: not yet', 'blocked'],
  [429, 'Too many requests, please try again later.', 'thrown'],
  [404, 'not found', 'gone'],
  [409, 'Precondition failed: UID in precondition', 'gone'],
])('an eviction that gets %i "%s" is %s', async (code, message, outcome) => {
  const client = new KubeClient({ json: () => Promise.reject(new ApiError(code, '', message)) });
  const pod = { metadata: { name: 'a', namespace: 'b', uid: 'c' } };
  expect(
    await apiServerWriter(client, {})
      .evict(pod)
      .catch(() => 'thrown'),
  ).toBe(outcome);
});
