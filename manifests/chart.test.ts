import { readFileSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { packagePath, packageVersion } from '../cli/package-files.js';
import { createProgram } from '../cli/program.js';
import { example } from '../cli/sandbox/demo/terminal.js';
import { outputOf, run } from '../cli/sandbox/run.js';
import { BANISTER_MAIN } from '../cli/sandbox/servers.js';
import { CHART, chartObjects, parseObjects, renderChart } from '../e2e/support/chart.js';
import type { Json } from '../e2e/support/cluster.js';
import { findTool } from '../e2e/support/tools.js';
import { generatedFiles } from './chart-files.js';

const OBSERVE = { enabled: true, clusterName: 'prod' };
const ACTIVE = { ...OBSERVE, mode: 'active', interruptionQueue: 'notices', region: 'eu-west-1' };
const VARIANTS: [string, object][] = Object.entries({
  default: {},
  observe: { controller: OBSERVE, webhook: { tls: { source: 'secret', secretName: 'mine' } } },
  active: { controller: ACTIVE, monitoring: { serviceMonitor: true, alerts: true, dashboard: true } },
  separate: {
    controller: { ...ACTIVE, separate: true },
    webhook: {
      excludeNamespaces: ['karpenter', 'cert-manager'],
      policyReports: false,
      tls: { source: 'cert-manager' },
      clientCertificate: { caConfigMap: 'api-server-ca', names: ['kube-apiserver'] },
    },
  },
});

const UNMANAGED_NODE = {
  apiVersion: 'v1',
  kind: 'Node',
  metadata: { name: 'system', labels: { 'kubernetes.io/os': 'linux' } },
  status: { allocatable: { cpu: '2', memory: '8Gi', pods: '20' } },
};

const ofKind = (objects: Json[], kind: string) => objects.filter((object) => object.kind === kind);
const podSpecs = async (values: object) =>
  ofKind(await chartObjects(values), 'Deployment').map((deployment) => deployment.spec.template.spec);
const names = (objects: Json[]) => objects.map((object) => object.name ?? object.metadata.name);

async function parseFlags(args: string[]): Promise<Json> {
  const program = createProgram();
  const command = program.commands.find((candidate) => candidate.name() === args[0])!;
  command.exitOverride().action(() => undefined);
  await program.parseAsync(args, { from: 'user' });
  return command.opts();
}

describe('with no values', () => {
  test('it renders and lints', async () => {
    const helm = await findTool('helm');
    expect(await outputOf(helm, ['template', CHART])).toContain('kind: Deployment');
    expect(await outputOf(helm, ['lint', '--strict', CHART])).toContain('0 chart(s) failed');
  });

  test('it is the webhook alone, with a policy that only audits', async () => {
    const objects = await chartObjects();
    expect((await podSpecs({})).map((spec) => names(spec.containers))).toEqual([['webhook']]);
    expect(names(ofKind(objects, 'ClusterRole'))).toEqual(['banister-webhook']);
    const [{ spec }] = ofKind(objects, 'GuardrailPolicy');
    expect(new Set([spec.mode, ...spec.rules.map((rule: Json) => rule.mode ?? spec.mode)])).toEqual(
      new Set(['Audit']),
    );
  });

  test("its versions are the package's", () => {
    const chart = parse(readFileSync(`${CHART}/Chart.yaml`, 'utf8'));
    expect(chart).toMatchObject({ version: packageVersion(), appVersion: packageVersion() });
  });
});

describe.each(VARIANTS)('the %s install', (_name, values) => {
  test('passes the production preset', async () => {
    const preset = packagePath('policies', 'presets', 'production.yaml');
    const stdin = await renderChart({ ...values, initialPolicy: { enabled: false } });
    const args = [BANISTER_MAIN, 'check', '--policy', preset, '-o', 'json', '-'];
    const { code, stdout } = await run(process.execPath, args, { stdin });
    expect(JSON.parse(stdout)).toMatchObject({ findings: [] });
    expect(code).toBe(0);

    // Two rules need to know the cluster's pools and nodes.
    const facts = `${readFileSync(example('pool.yaml'), 'utf8')}---\n${JSON.stringify(UNMANAGED_NODE)}\n`;
    const informed = await run(process.execPath, args, { stdin: facts + stdin });
    const { findings, unknown } = JSON.parse(informed.stdout);
    expect([...findings, ...unknown].filter(({ namespace }) => namespace === 'banister-system')).toEqual([]);

    // The pass means something: the preset does look at this namespace.
    const unsized = stdin.replace(/^( +)(cpu|memory): \w+$/gm, '$1$2: "0"');
    expect((await run(process.execPath, args, { stdin: unsized })).code).toBe(1);
  });

  test('gives its containers only flags that Banister accepts', async () => {
    for (const { args } of (await podSpecs(values)).flatMap((spec) => spec.containers)) {
      for (const command of args[0] === 'supervise' ? [args, args.slice(args.indexOf('--') + 1)] : [args])
        expect(await parseFlags(command)).toMatchObject({ namespace: 'banister-system', host: '::' });
    }
  });

  test('has the Service that the webhook registers, and probes the ports that it opens', async () => {
    const objects = await chartObjects(values);
    const { metadata, spec } = ofKind(objects, 'Deployment')[0].spec.template;
    const { args, ports, readinessProbe, livenessProbe } = spec.containers[0];
    const flags = await parseFlags(args);
    const numberOf = (name: string) => ports.find((port: Json) => port.name === name).containerPort;

    const service = ofKind(objects, 'Service').find((each) => each.metadata.name === flags.service);
    const { targetPort } = service.spec.ports.find(({ port }: Json) => port === flags.servicePort);
    expect(metadata.labels).toMatchObject(service.spec.selector);
    expect([targetPort, readinessProbe.httpGet.port, livenessProbe.httpGet.port].map(numberOf)).toEqual([
      flags.port,
      flags.metricsPort,
      flags.metricsPort,
    ]);
  });

  test("grants no wildcard, no other's Secret, and renders none of Karpenter's CRDs unseen", async () => {
    const objects = await chartObjects(values);
    const clusterRules = ofKind(objects, 'ClusterRole').flatMap((role) => role.rules);
    expect(JSON.stringify(clusterRules)).not.toMatch(/"\*"|secrets|escalate|impersonate|"bind"/);
    expect(ofKind(objects, 'CustomResourceDefinition').map((crd) => crd.spec.group)).toEqual([
      'banister.dev',
      'banister.dev',
    ]);
  });
});

describe('the controller', () => {
  test('cannot make the shared pod unready', async () => {
    const [{ containers }] = await podSpecs({ controller: ACTIVE });
    const [webhook, controller] = containers;
    expect(webhook.readinessProbe.httpGet.path).toBe('/readyz');
    expect(Object.keys(controller).filter((key) => key.endsWith('Probe'))).toEqual(['startupProbe']);
    expect(controller.args[0]).toBe('supervise');
    expect(await parseFlags(controller.args)).toMatchObject({
      startupPort: controller.startupProbe.httpGet.port,
      memoryLimitMib: 1024,
    });
    expect(controller.args).not.toContain('--replace-on-rebalance');
    expect(controller.resources.limits.memory).toBe('1Gi');
    expect(controller.env).toContainEqual({
      name: 'NODE_OPTIONS',
      value: '--max-old-space-size=640 --max-semi-space-size=16',
    });
  });

  test('has a startup port that no other server of the pod takes', async () => {
    const values = { controller: ACTIVE, webhook: { metricsPort: 8082 } };
    await expect(renderChart(values)).rejects.toThrow('controller.startupPort 8082 is also another port');
    expect(await renderChart({ ...values, controller: { ...ACTIVE, startupPort: 8083 } })).toContain(
      'port: 8083',
    );
  });

  test("holds no rollout on the host's network, where an old pod stops first", async () => {
    const [{ containers }] = await podSpecs({ controller: ACTIVE, hostNetwork: true });
    expect(containers[1].startupProbe).toBeUndefined();
    expect(await parseFlags(containers[1].args)).not.toHaveProperty('startupPort');
  });

  test("keeps off managed nodes in active mode only, in each of the user's terms", async () => {
    const unmanaged = { key: 'karpenter.sh/nodepool', operator: 'DoesNotExist' };
    const mine = { key: 'tier', operator: 'Exists' };
    const required = 'requiredDuringSchedulingIgnoredDuringExecution';
    const requiring = (...terms: object[][]) => ({
      nodeSelectorTerms: terms.map((matchExpressions) => ({ matchExpressions })),
    });
    const affinities = async (values: object) =>
      (await podSpecs(values)).map((spec) => spec.affinity.nodeAffinity[required]);

    expect(await affinities({ controller: OBSERVE })).toEqual([undefined]);
    expect(await affinities({ controller: ACTIVE })).toEqual([requiring([unmanaged])]);
    expect(
      await affinities({
        controller: { ...ACTIVE, separate: true },
        affinity: { nodeAffinity: { [required]: requiring([mine], []) } },
      }),
    ).toEqual(Array(2).fill(requiring([mine, unmanaged], [unmanaged])));
  });

  test('when separate, shares no pod and no role with the webhook', async () => {
    const values = { controller: { ...ACTIVE, separate: true } };
    expect(
      (await podSpecs(values)).map((spec) => [spec.serviceAccountName, ...names(spec.containers)]),
    ).toEqual([
      ['banister', 'webhook'],
      ['banister-controller', 'controller'],
    ]);
    const bindings = ofKind(await chartObjects(values), 'ClusterRoleBinding');
    expect(
      Object.fromEntries(bindings.map(({ roleRef, subjects }) => [roleRef.name, names(subjects)])),
    ).toEqual({
      'banister-webhook': ['banister'],
      'banister-controller': ['banister-controller'],
    });
  });

  test('when observing, may write only events outside its namespace', async () => {
    const roles = ofKind(await chartObjects({ controller: OBSERVE }), 'ClusterRole');
    const { rules } = roles.find((role) => role.metadata.name === 'banister-controller');
    const writes = rules.filter((rule: Json) =>
      rule.verbs.some((verb: string) => !/^(get|list|watch)$/.test(verb)),
    );
    expect(writes.flatMap((rule: Json) => rule.resources)).toEqual(['events']);
  });
});

test("cert-manager's Secret is the one mounted, for the Service's name", async () => {
  const values = {
    webhook: { tls: { source: 'cert-manager', issuerRef: { kind: 'ClusterIssuer', name: 'corp' } } },
  };
  const objects = await chartObjects(values);
  const [{ volumes }] = await podSpecs(values);
  expect(ofKind(objects, 'Certificate').map(({ spec }) => spec)).toMatchObject([
    {
      secretName: volumes[0].secret.secretName,
      dnsNames: ['banister.banister-system.svc'],
      issuerRef: { name: 'corp' },
    },
  ]);
  expect(JSON.stringify(ofKind(objects, 'Role'))).not.toContain('secrets');
});

test.each([
  [{}, ['banister-webhook']],
  [OBSERVE, ['banister-controller', 'banister-webhook']],
])(
  'the ServiceMonitor reaches each container, as the job that its alerts expect',
  async (controller, jobs) => {
    const values = { controller, monitoring: { serviceMonitor: true, alerts: true } };
    const objects = await chartObjects(values);
    const [{ spec: monitor }] = ofKind(objects, 'ServiceMonitor');
    const service = ofKind(objects, 'Service').find(({ metadata }) => metadata.name === 'banister-metrics');
    const [{ containers }] = await podSpecs(values);

    expect(service.metadata.labels).toMatchObject(monitor.selector.matchLabels);
    for (const { port, relabelings } of monitor.endpoints) {
      const { targetPort } = service.spec.ports.find(({ name }: Json) => name === port);
      const container = containers.find(({ ports }: Json) => names(ports).includes(targetPort));
      expect(relabelings[0].replacement).toBe(`banister-${container.name}`);
    }
    expect(monitor.endpoints).toHaveLength(jobs.length);
    expect(names(ofKind(objects, 'PrometheusRule')[0].spec.groups).sort()).toEqual(jobs);
  },
);

test.each([
  [{ replica: 3 }, 'replica'],
  [{ controller: { ...OBSERVE, mode: 'Active' } }, 'mode'],
  [{ controller: { enabled: true } }, 'controller.clusterName is required'],
  [{ webhook: { tls: { source: 'secret' } } }, 'webhook.tls.secretName is required'],
  [{ webhook: { clientCertificate: { names: ['a'] } } }, 'needs webhook.clientCertificate.caConfigMap'],
  [{ webhook: { resources: { limits: { memory: '512m' } } } }, 'memory'],
  [{ initialPolicy: { preset: 'strict' } }, 'there is no preset "strict"'],
])('the values %j are refused', async (values, cause) => {
  await expect(renderChart(values)).rejects.toThrow(cause);
});

describe('generated files (if these fail: npm run generate)', () => {
  test('the plain manifests are current', async () => {
    for await (const [path, text] of generatedFiles()) {
      expect([path, parseObjects(readFileSync(packagePath(path), 'utf8'))]).toEqual([
        path,
        parseObjects(text),
      ]);
    }
  });
});

test('controller.replaceOnRebalance sets its flag', async () => {
  const specs = await podSpecs({ controller: { ...ACTIVE, replaceOnRebalance: true } });
  const { args } = specs.flatMap((spec) => spec.containers).find(({ name }) => name === 'controller');
  expect(await parseFlags(args.slice(args.indexOf('controller')))).toMatchObject({
    replaceOnRebalance: true,
  });
});
