// The chart's pods on a real kubelet, from images that the Dockerfile builds. The tests are steps of one story.
import { X509Certificate } from 'node:crypto';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { issueAuthority, issueServing } from '../../certs/issue.js';
import { packagePath } from '../../cli/package-files.js';
import { CHART } from '../support/chart.js';
import { BANISTER_NAMESPACE, deployment, eventually, findTool, type Json } from '../support/index.js';
import { RealNode } from '../support/node/real-node.js';
import { buildRelease, FIRST_RELEASE } from '../support/release.js';

declare const failureListeners: Set<() => void>;

const NAMESPACED = ['--namespace', BANISTER_NAMESPACE];
const CONFIGURATIONS = 'validatingwebhookconfigurations,mutatingwebhookconfigurations';
const GOOD = deployment('sized', { requests: { cpu: '100m', memory: '128Mi' } });
const BAD = deployment('unsized', { requests: {} });
const VALUES = [
  '--set=image.repository=localhost/banister,initialPolicy.mode=Enforce',
  '--set=controller.enabled=true,controller.cloud=simulated,controller.clusterName=real',
  // Three pods must fit on a machine with two cores.
  '--set=controller.resources.requests.cpu=100m',
];
const CURRENT = [CHART, ...VALUES, '--set=image.tag=current'];
const WAIT = ['--wait', '--timeout=5m'];

const node = new RealNode();
const firstRelease = node.workspace.path('first-release');

const helm = async (...args: string[]) => node.output(await findTool('helm'), [...args, ...NAMESPACED]);
const pods = () => node.list('pods', ...NAMESPACED);
const isReady = ({ status }: Json) =>
  status.conditions?.some(({ type, status }) => type + status === 'ReadyTrue');
const namesOf = (objects: Json[]) => objects.map(({ metadata }) => metadata.name).sort();
const dryRun = (object: object) => node.tryKubectl(['create', '--dry-run=server', '-f', '-'], object);

/** The pods that the Service sends admissions to. */
async function serving(): Promise<string[]> {
  const slices = await node.list(
    'endpointslices',
    '-l',
    'kubernetes.io/service-name=banister',
    ...NAMESPACED,
  );
  const endpoints = slices.flatMap((slice) => slice.endpoints ?? []);
  return endpoints.flatMap(({ conditions, targetRef }) => (conditions.ready ? targetRef.name : [])).sort();
}

/** Waits until there are two pods and no other, both serving. */
function settled(): Promise<Json[]> {
  return eventually(
    async () => {
      const all = await pods();
      expect(all).toHaveLength(2);
      expect(await serving()).toEqual(namesOf(all));
      return all;
    },
    { timeoutMs: 300_000, intervalMs: 1000 },
  );
}

async function expectNoAdmissionToFail(step: () => Promise<unknown>): Promise<void> {
  const script = packagePath('e2e', 'support', 'node', 'steady-admissions.js');
  const args = [
    script,
    node.path('pki/apiserver.crt'),
    node.adminToken,
    JSON.stringify(GOOD),
    JSON.stringify(BAD),
  ];
  const sender = node.background('admissions', process.execPath, args);
  await step().finally(() => sender.stop());
  const outcomes = JSON.parse(sender.logs());
  process.stderr.write(`${expect.getState().currentTestName}: ${sender.logs()}\n`);
  expect(Object.keys(outcomes).sort()).toEqual(['bad: denied', 'good: admitted']);
  expect(outcomes['good: admitted']).toBeGreaterThan(10);
}

/** Runs Node.js beside a pod's webhook or controller. */
function evaluateIn(pod: string, container: string, code: string): Promise<string> {
  return node.kubectl(['exec', ...NAMESPACED, pod, '-c', container, '--', 'node', '-e', code]);
}

beforeAll(async () => {
  failureListeners.add(() => void process.stderr.write(node.recentLogs()));
  await buildRelease(FIRST_RELEASE, firstRelease);
  await node.start({ 'localhost/banister:first': firstRelease, 'localhost/banister:current': packagePath() });
  await node.kubectl(['create', 'namespace', BANISTER_NAMESPACE]);
  await node.kubectl([
    'label',
    'namespace',
    BANISTER_NAMESPACE,
    'pod-security.kubernetes.io/enforce=restricted',
  ]);
}, 1_800_000);
afterAll(() => node.workspace.close());

test('the first release installs with Helm, and denies through the Service', async () => {
  await helm(
    'install',
    'banister',
    join(firstRelease, 'manifests', 'chart'),
    ...VALUES,
    '--set=image.tag=first',
    ...WAIT,
  );
  await settled();
  await eventually(async () => expect((await dryRun(BAD)).stderr).toContain('denied the request'));
});

test('an upgrade from it fails no admission', () =>
  expectNoAdmissionToFail(async () => {
    await helm('upgrade', 'banister', ...CURRENT, ...WAIT);
    const statuses = (await settled()).flatMap(({ status }) => status.containerStatuses);
    expect(statuses).toMatchObject(Array(4).fill({ image: 'localhost/banister:current', restartCount: 0 }));
  }));

test('an upgrade with a mistyped controller flag stops, says so, and leaves both replicas serving', () =>
  expectNoAdmissionToFail(async () => {
    const before = await serving();
    const mistyped = ['--set=controller.extraArgs={--node-repiar}', '--wait', '--timeout=30s'];
    await expect(helm('upgrade', 'banister', ...CURRENT, ...mistyped)).rejects.toThrow('UPGRADE FAILED');
    const held = await eventually(async () => {
      const pod = (await pods()).find(({ metadata }) => !before.includes(metadata.name));
      expect(pod.status.containerStatuses).toMatchObject([
        { name: 'controller', ready: false, restartCount: 0 },
        { name: 'webhook', ready: true },
      ]);
      return pod.metadata.name;
    });
    expect(await serving()).toEqual(before);
    expect(await node.kubectl(['describe', 'pod', held, ...NAMESPACED])).toMatch(/RolloutHeld.*exit code 2/);
    expect(await node.kubectl(['logs', held, '-c', 'controller', ...NAMESPACED])).toContain(
      "unknown option '--node-repiar'",
    );
  }));

test('the upgrade stays stopped while an old pod is lost and replaced', () =>
  expectNoAdmissionToFail(async () => {
    const before = await serving();
    const held = namesOf(await pods()).find((name) => !before.includes(name));
    await node.kubectl(['delete', 'pod', before[0]!, ...NAMESPACED]);
    await eventually(async () => expect(await serving()).toHaveLength(2), { intervalMs: 1000 });
    expect(await serving()).not.toContain(held);
    expect(await pods()).toHaveLength(3);
  }));

test('a rollback takes the held pod away, and no other', () =>
  expectNoAdmissionToFail(async () => {
    const before = await serving();
    await helm('rollback', 'banister', ...WAIT);
    expect(namesOf(await settled())).toEqual(before);
  }));

test('a controller that is killed takes no webhook away', async () => {
  const [pod] = await serving();
  const restarts = `fetch('http://localhost:8081/metrics').then((it) => it.text()).then(console.log)`;
  await evaluateIn(pod!, 'controller', `process.kill(-1, 'SIGKILL')`);
  await eventually(async () =>
    expect(await evaluateIn(pod!, 'controller', restarts)).toContain('banister_controller_restarts_total 1'),
  );
  const statuses = (await settled()).flatMap(({ status }) => status.containerStatuses);
  expect(statuses).toMatchObject(Array(4).fill({ restartCount: 0 }));
});

test('a lost pod is replaced even while no controller can start', async () => {
  const [lost, other] = await serving();
  const binding = JSON.parse(
    await node.kubectl(['get', 'clusterrolebinding/banister-controller', '-o', 'json']),
  );
  const bind = (subjects: unknown) =>
    node.kubectl([
      'patch',
      'clusterrolebinding/banister-controller',
      '--type=merge',
      '-p',
      JSON.stringify({ subjects }),
    ]);
  await bind([]);
  await node.kubectl(['delete', 'pod', lost!, ...NAMESPACED]);
  const replacement = namesOf(await settled()).find((name) => name !== other)!;
  const readiness = `fetch('http://localhost:8081/readyz').then((it) => it.text()).then(console.log)`;
  expect(await evaluateIn(replacement, 'controller', readiness)).toContain('RBAC forbids');
  await bind(binding.subjects);
});

test('a rollback to the first release fails no admission', () =>
  expectNoAdmissionToFail(async () => {
    await helm('rollback', 'banister', '1', ...WAIT);
    expect((await settled())[0].spec.containers[0].image).toBe('localhost/banister:first');
  }));

test('an uninstall leaves no pod and no webhook', async () => {
  await helm('uninstall', 'banister', ...WAIT);
  await eventually(async () => expect(await node.list(`pods,${CONFIGURATIONS}`, ...NAMESPACED)).toEqual([]));
  expect(await dryRun(BAD)).toMatchObject({ code: 0 });
});

test('a new install serves a mounted certificate, and follows its renewal by another authority', async () => {
  const renew = async (): Promise<string> => {
    const validity = { now: Date.now(), lifetimeMs: 86_400_000 };
    const authority = await issueAuthority(validity);
    const { cert, key } = await issueServing(authority, [`banister.${BANISTER_NAMESPACE}.svc`], validity);
    const stringData = { 'tls.crt': cert, 'tls.key': key, 'ca.crt': authority.cert };
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'mine' }, stringData };
    await node.kubectl(['apply', '-f', '-', ...NAMESPACED], secret);
    return new X509Certificate(cert).serialNumber;
  };
  const served = `const socket = tls.connect({ port: 9443, rejectUnauthorized: false }, () => {
    console.log(socket.getPeerCertificate().serialNumber);
    socket.end();
  })`;
  const expectToServe = async (serial: string): Promise<void> => {
    for (const pod of await serving())
      await eventually(async () => expect(await evaluateIn(pod, 'webhook', served)).toContain(serial), {
        intervalMs: 2000,
      });
  };

  const first = await renew();
  await helm(
    'install',
    'banister',
    ...CURRENT,
    '--set=webhook.tls.source=secret,webhook.tls.secretName=mine',
    ...WAIT,
  );
  const before = await settled();
  await expectToServe(first);
  await eventually(async () => expect((await dryRun(BAD)).stderr).toContain('denied the request'));
  await expectNoAdmissionToFail(async () => expectToServe(await renew()));
  expect(namesOf((await pods()).filter(isReady))).toEqual(namesOf(before));

  await helm('uninstall', 'banister', ...WAIT);
  await eventually(async () => expect(await node.list(`pods,${CONFIGURATIONS}`, ...NAMESPACED)).toEqual([]));
});
