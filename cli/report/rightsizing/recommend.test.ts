import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { HOUR } from '../../../policies/model/duration.js';
import { ownedBy } from '../../../policies/testing/objects.js';
import { rightsize } from './index.js';
import { answering, type Used, useServers } from './testing/server.js';
import { hpaOf, objectOf, OOM_KILLED, podOf } from './testing/workloads.js';
import { Usage } from './usage.js';

const serve = useServers();

async function adviceOn(pods: object[], used: Partial<Used>[] = [{}], objects: object[] = [], options = {}) {
  const prometheus = await serve(answering(used.map((it) => ({ pod: 'cart-5d9c7b8f64-x7k2p', ...it }))));
  const input = { pods, objects, now: Date.now(), onProgress: () => undefined };
  const { rightsizing, history } = await rightsize(input as never, { prometheus, ...options });
  return { first: rightsizing[0]!, rightsizing, skipped: history!.skipped };
}

const cart = (options = {}, status = {}) => podOf('cart', undefined, options, status);
const cartWith = (resources: object) => cart({ spec: { containers: [{ name: 'app', resources }] } });

test('usage gets 15% to spare', async () => {
  expect((await adviceOn([cart()])).rightsizing).toEqual([
    {
      kind: 'Deployment',
      workload: 'shop/cart',
      container: 'app',
      cpu: 0.23,
      memoryMiB: 1035,
      requested: { cpu: 1, memoryMiB: 1024 },
      used: { cpu: 0.2, memoryMiB: 900 },
      pods: 1,
      historyHours: 48,
      isUnderRequested: false,
      wasOomKilled: false,
      cautions: [],
    },
  ]);
});

test('an idle container keeps a small request', async () => {
  const { first } = await adviceOn([cart()], [{ millicores: 0, mebibytes: 1 }]);
  expect(first).toMatchObject({ cpu: 0.01, memoryMiB: 32 });
});

test('a percentile is the nearest rank, and leaves out what is no usage', () => {
  const samples = fc.array(fc.nat(2000), { minLength: 1, maxLength: 200, size: 'max' });
  fc.assert(
    fc.property(samples, fc.integer({ min: 50, max: 100 }), (amounts, percent) => {
      const usage = new Usage({ end: 0, steps: 300 });
      const texts = [...amounts.map(String), 'NaN', '+Inf', '-3'];
      usage.addCpu({ metric: {}, values: texts.map((text, at) => [-300 * at, text]) });
      const sorted = [...amounts].sort((a, b) => a - b);
      expect(usage.percentile(percent)).toBe(sorted[Math.ceil((sorted.length * percent) / 100) - 1]);
      expect(usage.hours).toBeCloseTo(amounts.length / 12);
    }),
  );
});

test('a request covers its usage, and after an OOM kill memory is below that of no pod', async () => {
  const mebibytes = fc.integer({ min: 1, max: 9000 });
  const cases = fc.record({
    requests: fc.array(mebibytes, { minLength: 1, maxLength: 3 }),
    used: fc.record({ millicores: fc.nat(4000), mebibytes }),
    sign: fc.constantFrom('none', 'status', 'past pod'),
  });
  await fc.assert(
    fc.asyncProperty(cases, async ({ requests, used, sign }) => {
      const pods = requests.map((it, at) =>
        podOf('cart', `cart-${at}`, { memory: `${it}Mi` }, sign === 'status' && at === 0 ? OOM_KILLED : {}),
      );
      const { first } = await adviceOn(pods, [{ ...used, wasOomKilled: sign === 'past pod' }]);
      const least = sign === 'none' ? [] : requests;
      expect(first.wasOomKilled).toBe(sign !== 'none');
      expect(first.memoryMiB).toBe(Math.max(32, Math.ceil((used.mebibytes * 115) / 100), ...least));
      expect(first.cpu * 1000).toBeGreaterThan(used.millicores);
    }),
    { numRuns: 60 },
  );
});

test.each([
  ['CPU', { requests: { cpu: '100m', memory: '1Gi' } }, []],
  ['memory', { requests: { cpu: '1', memory: '512Mi' } }, []],
  ['a missing request', {}, []],
  [
    'a limit',
    { limits: { cpu: '150m' } },
    ['Its CPU limit of 150m is below the new request, so raise it too.'],
  ],
])('usage above %s is an under-request', async (_name, resources, cautions) => {
  const { first } = await adviceOn([cartWith(resources)]);
  expect(first).toMatchObject({ isUnderRequested: true, cpu: 0.23, memoryMiB: 1035, cautions });
});

test('a change of the QoS class is said', async () => {
  const { first } = await adviceOn([cartWith({ limits: { cpu: '2', memory: '2Gi' } })]);
  expect(first.cautions).toEqual([expect.stringContaining('Guaranteed')]);
});

test('a sidecar is sized, and another init container is not', async () => {
  const initContainers = [{ name: 'setup' }, { name: 'proxy', restartPolicy: 'Always' }];
  const used = ['app', 'setup', 'proxy'].map((container) => ({ container }));
  const { rightsizing, skipped } = await adviceOn([cart({ spec: { initContainers } })], used);
  expect([rightsizing.map(({ container }) => container), skipped]).toEqual([['app', 'proxy'], []]);
});

describe('nothing is recommended', () => {
  const vpa = (updateMode: string) =>
    objectOf('autoscaling.k8s.io/v1', 'VerticalPodAutoscaler', 'cart', {
      targetRef: { kind: 'Deployment', name: 'cart' },
      updatePolicy: { updateMode },
    });
  const sideBySide = ['b', 'c', 'd'].map((it) => ({ pod: `cart-5d9c7b8f64-x7k2${it}`, hours: 10 }));

  test.each<[string, object, Partial<Used>[], object[], string]>([
    ['on too little history', {}, [{ hours: 23.9 }], [], 'it has 23.9 h, and needs 24 h'],
    ['on replicas that ran side by side', {}, sideBySide, [], 'it has 10 h'],
    ['on memory alone', {}, [{ hours: 0 }], [], 'too few samples of its CPU'],
    ["on another workload's pods", {}, [{ pod: 'cart-api-5d9c7b8f64-x7k2p' }], [], 'no samples of it'],
    ['under a VPA', {}, [{}], [vpa('Auto')], 'VerticalPodAutoscaler'],
    ["under a VPA's annotation", { annotations: { vpaUpdates: '' } }, [{}], [], 'VerticalPodAutoscaler'],
    ["under the pod's own resources", { spec: { resources: { limits: { cpu: 2 } } } }, [{}], [], 'whole pod'],
  ])('%s', async (_name, options, used, objects, reason) => {
    expect(await adviceOn([cart(options)], used, objects)).toMatchObject({
      rightsizing: [],
      skipped: [{ workload: 'shop/cart', container: 'app', reason: expect.stringContaining(reason) }],
    });
  });

  test.each<[string, number, object, object[]]>([
    ['there is a day', 24, {}, []],
    ['less is asked for', 2, { minHistory: 2 * HOUR }, []],
    ['it fills half of a short window', 3, { window: 6 * HOUR }, []],
    ['the VPA is off', 48, {}, [vpa('Off')]],
  ])('unless %s', async (_name, hours, options, objects) => {
    expect((await adviceOn([cart()], [{ hours }], objects, options)).first.historyHours).toBe(hours);
  });
});

describe('an autoscaler', () => {
  const target = { type: 'Utilization', averageUtilization: 46 };
  const on = (metric: object) => hpaOf('cart', { metrics: [metric] });
  const keda = objectOf('keda.sh/v1alpha1', 'ScaledObject', 'cart', {
    scaleTargetRef: { name: 'cart' },
    triggers: [{ type: 'cpu', metricType: 'Utilization', metadata: { value: '46' } }],
  });

  test.each<[string, object[], string, string, string]>([
    ['CPU', [on({ resource: { name: 'cpu', target } })], 'scaler', 'cpu', 'a target of 200%'],
    ['memory', [on({ resource: { name: 'memory', target } })], 'scaler', 'memory', '46% of the memory'],
    [
      'the container',
      [on({ containerResource: { name: 'cpu', container: 'app', target } })],
      'scaler',
      'cpu',
      '200%',
    ],
    ['the default', [hpaOf('cart')], 'scaler', 'cpu', 'aims for 80%'],
    ["version 1's field", [hpaOf('cart', { targetCPUUtilizationPercentage: 23 })], 'scaler', 'cpu', '100%'],
    [
      "KEDA's trigger",
      [keda, hpaOf('cart', {}, ownedBy('ScaledObject', 'cart'))],
      'keda-hpa-cart',
      'cpu',
      'ScaledObject cart',
    ],
  ])('is flagged for a target on %s', async (_name, objects, movesHpa, resource, caution) => {
    expect((await adviceOn([cart()], [{}], objects)).first).toMatchObject({
      movesHpa,
      hpaResources: [resource],
      cautions: [expect.stringContaining(caution)],
    });
  });

  test.each<[string, object, object?]>([
    ['an amount', on({ resource: { name: 'cpu', target: { type: 'AverageValue', averageValue: '1' } } })],
    ['another container', on({ containerResource: { name: 'cpu', container: 'other', target } })],
    ['another workload', hpaOf('cart-api')],
    ['another namespace', hpaOf('cart', {}, { namespace: 'web' })],
    ['a request that stays', hpaOf('cart'), { cpu: '230m' }],
  ])('is not flagged for a target on %s', async (...[, hpa, options]) => {
    const { first } = await adviceOn([cart(options)], [{}], [hpa]);
    expect([first.movesHpa, first.cautions]).toEqual([undefined, []]);
  });

  test('that a missing request holds still is said to start', async () => {
    const { first } = await adviceOn([cartWith({})], [{}], [hpaOf('cart')]);
    expect(first.cautions).toEqual([expect.stringContaining('will start to once all are set')]);
  });
});
