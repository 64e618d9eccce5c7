import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { issueAuthority } from '../../certs/issue.js';
import { certificatesIn, isSignedBy } from '../../certs/x509.js';
import { admissionReview, post, publishedCa, putInForce } from '../support/admission.js';
import {
  answers,
  type BanisterProcess,
  deployment,
  eventually,
  pod,
  policy,
  useCluster,
} from '../support/index.js';
import { TcpProxy } from '../support/tcp-proxy.js';
import { expectDenied, namespaceForPods, SIZED } from '../support/webhook-scenes.js';

const HOUR = 3_600_000;
const SECRET = '/api/v1/namespaces/banister-system/secrets/banister-tls';
const REVIEW = JSON.stringify(admissionReview(pod('probe')));

const cluster = useCluster({ crds: 'own' });

/** Creates pods through the API server, every second one a violator, and keeps whatever goes wrong. */
class Traffic {
  admissions = 0;
  readonly faults: string[] = [];
  private isOn = true;
  private readonly loops: Promise<void>[];

  constructor(url: string, callers: number) {
    this.loops = [
      ...Array.from({ length: callers }, () => this.repeat(() => this.admit())),
      this.repeat(() => this.handshake(url)),
    ];
  }

  async stop(): Promise<void> {
    this.isOn = false;
    await Promise.all(this.loops);
  }

  private async repeat(step: () => Promise<void>): Promise<void> {
    while (this.isOn) await step().catch((error: Error) => this.faults.push(error.message));
  }

  private async admit(): Promise<void> {
    const isViolator = this.admissions++ % 2 === 0;
    const body = pod('app', { namespace: 'load', ...(isViolator && { requests: {} }) });
    const outcome = await cluster
      .api('POST', '/api/v1/namespaces/load/pods?dryRun=All', body)
      .then(() => 'allowed', String);
    if (!outcome.includes(isViolator ? '[sized-pods]' : 'allowed')) throw new Error(outcome);
    if (this.admissions > 10_000) await sleep(100);
  }

  /** The API server keeps its connections, so only fresh ones prove each certificate. */
  private async handshake(url: string): Promise<void> {
    await post(`${url}/validate`, REVIEW, { ca: await publishedCa(cluster) });
    await sleep(100);
  }
}

/** Sends each new connection to the next replica that was ready when last asked, as a Service does. */
async function balance(replicas: BanisterProcess[]): Promise<TcpProxy & { stop: () => void }> {
  let ready: number[] = [];
  let turn = 0;
  const probes = setInterval(async () => {
    const ports = await Promise.all(
      replicas.map(async (each) => ((await answers(`${each.metricsUrl}/readyz`)) ? [each.server.port] : [])),
    );
    ready = ports.flat();
  }, 200);
  const proxy = await new TcpProxy(() => ready[turn++ % ready.length]).start();
  return Object.assign(proxy, { stop: () => (clearInterval(probes), proxy.close()) });
}

/** Waits until the Secret has an authority other than `old`, which signs, and is the only one published. */
function untilReplaced(old: string): Promise<string> {
  return eventually(async () => {
    const { data } = await cluster.api('GET', SECRET);
    const published = certificatesIn(await publishedCa(cluster));
    expect(published).toEqual(certificatesIn(atob(data['ca.crt'])));
    expect(published).toHaveLength(1);
    expect(published).not.toContain(old);
    expect(isSignedBy(atob(data['tls.crt']), published[0]!)).toBe(true);
    return published[0]!;
  });
}

test('two replicas take 10,000 admissions through a CA rotation, a rolling restart and a lost Secret', async () => {
  await namespaceForPods(cluster, 'load');
  const replicas: BanisterProcess[] = [];
  const service = await balance(replicas);
  const flags = [
    `--url=${service.url}`,
    '--certificate-lifetime-seconds=45',
    '--shutdown-delay-seconds=3',
    '--timeout-seconds=20',
  ];
  let traffic: Traffic | undefined;
  try {
    replicas.push(...(await Promise.all([cluster.startWebhook({ flags }), cluster.startWebhook({ flags })])));
    await putInForce(cluster, policy('rules', [SIZED]));
    await eventually(() => post(`${service.url}/validate`, REVIEW, { rejectUnauthorized: false }));
    await eventually(async () =>
      expectDenied(
        await cluster.tryApply([deployment('first', { requests: {} })], '--dry-run=server'),
        'sized-pods',
      ),
    );
    traffic = new Traffic(service.url, 8);

    const aged = await ageAuthority();
    for (const replica of replicas) {
      expect(await replica.stop()).toBe(0);
      await replica.restart();
      await sleep(1000);
    }
    const rotated = await untilReplaced(aged);
    await cluster.api('DELETE', SECRET);
    await eventually(() =>
      cluster.api('PATCH', SECRET, { data: { 'ca.key': btoa('corrupt'), 'tls.crt': btoa('corrupt') } }),
    );
    await untilReplaced(rotated);
    await eventually(() => traffic!.admissions >= 10_000, { timeoutMs: 400_000 });
    await traffic.stop();

    expect(traffic.faults).toEqual([]);
    for (const replica of replicas) {
      expect(await replica.metric('banister_admission_requests_total', { result: 'denied' })).toBeGreaterThan(
        0,
      );
      expect(
        await replica.metric('banister_certificate_expiry_timestamp_seconds', { certificate: 'serving' }),
      ).toBeGreaterThan(Date.now() / 1000);
    }
  } finally {
    await traffic?.stop();
    await Promise.all(replicas.map((replica) => replica.stop()));
    service.stop();
  }
}, 600_000);

/** Puts an authority that is past two thirds of its life in charge, so that rotation is due without a long wait. */
async function ageAuthority(): Promise<string> {
  const aged = await issueAuthority({ now: Date.now() - 3 * HOUR, lifetimeMs: 4 * HOUR });
  const { data } = await cluster.api('GET', SECRET);
  await cluster.api('PATCH', SECRET, {
    data: { 'ca.crt': btoa(aged.cert + atob(data['ca.crt'])), 'ca.key': btoa(aged.key) },
  });
  const [inUse] = certificatesIn(atob(data['ca.crt']));
  return inUse!;
}
