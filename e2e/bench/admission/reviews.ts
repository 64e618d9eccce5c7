import fc from 'fast-check';
import { admissionReview } from '../../support/admission.js';

export const SPOT_TAINT = { key: 'capacity-type', value: 'spot', effect: 'NoSchedule' };

const REQUESTS = fc.oneof(
  {
    weight: 36,
    arbitrary: fc.record({
      cpu: fc.integer({ min: 1, max: 80 }).map((n) => `${n * 25}m`),
      memory: fc.integer({ min: 1, max: 64 }).map((n) => `${n * 64}Mi`),
    }),
  },
  { weight: 1, arbitrary: fc.constantFrom<object>({}, { cpu: '100m' }, { cpu: '0', memory: '1Gi' }) },
);

const TOLERATIONS = fc.oneof(
  { weight: 8, arbitrary: fc.constant([]) },
  {
    weight: 1,
    arbitrary: fc.constant([{ key: 'dedicated', operator: 'Equal', value: 'web', effect: 'NoSchedule' }]),
  },
  {
    weight: 1,
    arbitrary: fc.constantFrom<object[]>(
      [SPOT_TAINT],
      [{ key: 'capacity-type', operator: 'Exists' }],
      [{ operator: 'Exists' }],
    ),
  },
);

const SHAPE = fc.record({
  uid: fc.uuid(),
  containers: fc.array(REQUESTS, { minLength: 1, maxLength: 3 }),
  initContainers: fc.array(REQUESTS, { maxLength: 1 }),
  tolerations: TOLERATIONS,
});

/** Seeded pod creations of about 4 KB, as the API server sends them. About one in ten breaks a rule. */
export function podReviews(count: number, namespaceOf: (index: number) => string): string[] {
  return podsFor(count, namespaceOf).map((pod) => JSON.stringify(admissionReview(pod)));
}

export function podsFor(count: number, namespaceOf: (index: number) => string) {
  return fc.sample(SHAPE, { numRuns: count, seed: 8, unbiased: true }).map((shape, index) => ({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: `app-${index}`,
      namespace: namespaceOf(index),
      uid: shape.uid,
      creationTimestamp: '2026-12-01T00:00:00Z',
      labels: {
        app: `app-${index % 2}`,
        team: `team-${index % 17}`,
        version: `v${index}`,
        'app.kubernetes.io/part-of': 'shop',
      },
      annotations: { 'prometheus.io/scrape': 'true', 'checksum/config': shape.uid.repeat(2) },
    },
    spec: {
      containers: shape.containers.map((requests, n) => container(`main-${n}`, requests, index)),
      initContainers: shape.initContainers.map((requests) => container('migrate', requests, index)),
      tolerations: [...shape.tolerations, ...['not-ready', 'unreachable'].map(defaultToleration)],
      volumes: [{ name: 'config', configMap: { name: `config-${index}`, defaultMode: 420 } }],
      restartPolicy: 'Always',
      terminationGracePeriodSeconds: 30,
      dnsPolicy: 'ClusterFirst',
      serviceAccountName: 'default',
      securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
      schedulerName: 'default-scheduler',
      priority: 0,
      enableServiceLinks: true,
      preemptionPolicy: 'PreemptLowerPriority',
    },
    status: { phase: 'Pending', qosClass: 'Burstable' },
  }));
}

function container(name: string, requests: object, index: number): object {
  return {
    name,
    image: `registry.example.com/shop/${name}:1.${index}`,
    args: ['--listen=:8080', `--shard=${index}`],
    env: Array.from({ length: 9 }, (_, n) => ({
      name: `SETTING_NUMBER_${n}`,
      value: `value-${n}-of-${name}-in-${index}`,
    })),
    resources: { requests },
    volumeMounts: [{ name: 'config', mountPath: '/etc/config', readOnly: true }],
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
    terminationMessagePath: '/dev/termination-log',
    terminationMessagePolicy: 'File',
    imagePullPolicy: 'IfNotPresent',
  };
}

function defaultToleration(state: string): object {
  return {
    key: `node.kubernetes.io/${state}`,
    operator: 'Exists',
    effect: 'NoExecute',
    tolerationSeconds: 300,
  };
}
