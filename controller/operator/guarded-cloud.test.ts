import { expect, test } from '@jest/globals';
import { guardedCloud, readOnlyCloud } from './guarded-cloud.js';
import { Metrics } from './metrics.js';

function recordingCloud() {
  const calls: unknown[][] = [];
  const method = (_cloud, name) => async (_subject, options) => void calls.push([name, options]);
  return { calls, cloud: new Proxy({}, { get: method }) as never };
}

test("an observer's cloud resolves without making anything, and passes on no change", async () => {
  const { calls, cloud } = recordingCloud();
  const observed = readOnlyCloud(cloud, 'test', new Metrics());
  await observed.resolve({} as never, { readOnly: false });
  await observed.release({} as never);
  await expect(observed.launch({} as never, 'token')).rejects.toThrow('observe mode');
  await expect(observed.terminate('id')).rejects.toThrow('observe mode');
  expect(() => observed.notices(AbortSignal.abort())).toThrow('observe mode');
  expect(calls).toEqual([['resolve', { readOnly: true }]]);
});

test('a leader whose term has ended may still read the cloud, but not change it', async () => {
  const { calls, cloud } = recordingCloud();
  const guarded = guardedCloud(cloud, 'test', new Metrics(), () => {
    throw new Error('no longer leads');
  });
  await guarded.list();
  await expect(guarded.resolve({} as never, { readOnly: false })).rejects.toThrow('no longer leads');
  await expect(guarded.terminate('id')).rejects.toThrow('no longer leads');
  expect(calls).toEqual([['list', undefined]]);
});
