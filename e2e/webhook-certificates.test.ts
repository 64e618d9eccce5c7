import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { issue, issueAuthority, issueServing } from '../certs/issue.js';
import type { KeyPair } from '../certs/x509.js';
import { BANISTER_MAIN, BANISTER_NAMESPACE } from '../cli/sandbox/servers.js';
import { admissionReview, post, putInForce } from './support/admission.js';
import { deployment, eventually, pod, policy, reservePort, useCluster } from './support/index.js';
import { expectDenied, SIZED } from './support/webhook-scenes.js';

const HOUR = 3_600_000;
const REVIEW = JSON.stringify(admissionReview(pod('probe')));

const folder = mkdtempSync(join(tmpdir(), 'banister-certs-'));
const forAnHour = () => ({ now: Date.now(), lifetimeMs: HOUR });
const clientAuthority = await issueAuthority(forAnHour());
const clientNamed = (name: string) =>
  issue(name, forAnHour(), [{ name: 'extKeyUsage', clientAuth: true }], clientAuthority);

const cluster = useCluster({
  crds: 'own',
  flags: {
    apiserver: [`--admission-control-config-file=${admissionConfig(await clientNamed('apiserver'))}`],
  },
});
afterAll(() => rmSync(folder, { recursive: true }));

function write(name: string, content: string): string {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

/** Makes the API server show this certificate to webhooks. */
function admissionConfig({ cert, key }: KeyPair): string {
  const user = { 'client-certificate-data': btoa(cert), 'client-key-data': btoa(key) };
  const kubeConfigFile = write(
    'webhooks.kubeconfig',
    JSON.stringify({ apiVersion: 'v1', kind: 'Config', users: [{ name: '*', user }] }),
  );
  const apiVersion = 'apiserver.config.k8s.io/v1';
  const plugin = {
    name: 'ValidatingAdmissionWebhook',
    configuration: { apiVersion, kind: 'WebhookAdmissionConfiguration', kubeConfigFile },
  };
  return write(
    'admission.json',
    JSON.stringify({ apiVersion, kind: 'AdmissionConfiguration', plugins: [plugin] }),
  );
}

async function throughApiServer(): Promise<void> {
  const violator = deployment('violator', { requests: {} });
  expectDenied(await cluster.tryApply([violator], '--dry-run=server'), 'sized-pods');
}

test("a user's own certificate is reloaded, and only the API server may call", async () => {
  const install = async () => {
    const authority = await issueAuthority(forAnHour());
    const serving = await issueServing(authority, ['127.0.0.1'], forAnHour());
    const files = {
      ca: write('ca.crt', authority.cert),
      cert: write('tls.crt', serving.cert),
      key: write('tls.key', serving.key),
    };
    return {
      ca: authority.cert,
      flags: Object.entries(files).map(([name, file]) => `--tls-${name}-file=${file}`),
    };
  };
  const first = await install();
  const clientFlags = [
    `--client-ca-file=${write('client-ca.crt', clientAuthority.cert)}`,
    '--client-names=apiserver',
  ];
  const webhook = await cluster.startWebhook({
    flags: [...first.flags, ...clientFlags, '--certificate-lifetime-seconds=10'],
  });
  const call = (ca: string, client?: KeyPair) => post(`${webhook.url}/validate`, REVIEW, { ca, ...client });
  await putInForce(cluster, policy('rules', [SIZED]));
  await eventually(throughApiServer);

  const apiServer = await clientNamed('apiserver');
  expect((await call(first.ca, apiServer)).code).toBe(200);
  await expect(call(first.ca)).rejects.toThrow();
  await expect(call(first.ca, await clientNamed('someone-else'))).rejects.toThrow();
  await expect(
    call(first.ca, await issue('apiserver', forAnHour(), [{ name: 'extKeyUsage', clientAuth: true }])),
  ).rejects.toThrow();

  write('tls.key', 'half written');
  await eventually(() => webhook.logs().includes('keeping the last good certificate'));
  expect((await call(first.ca, apiServer)).code).toBe(200);
  const second = await install();
  await eventually(() => call(second.ca, apiServer));
  await throughApiServer();
  await webhook.stop();
});

test('the API server accepts the certificate when it calls by Service, as in a cluster', async () => {
  const port = await reservePort();
  // The one type of Service that needs no kube-proxy. The API server still expects the Service's own name.
  await cluster.apply({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'banister', namespace: BANISTER_NAMESPACE },
    spec: { type: 'ExternalName', externalName: '127.0.0.1' },
  });
  const webhook = cluster.workspace.start('by-service', process.execPath, [
    BANISTER_MAIN,
    'webhook',
    `--kubeconfig=${await cluster.kubeconfigFor('webhook')}`,
    ...['--host=127.0.0.1', `--port=${port}`, `--service-port=${port}`, '--metrics-port=0'],
    '--shutdown-delay-seconds=0',
  ]);
  await putInForce(cluster, policy('rules', [SIZED]));
  await eventually(throughApiServer, { needs: [webhook] });
  const [{ clientConfig }] = (await cluster.get('validatingwebhookconfiguration/banister')).webhooks;
  expect(clientConfig.service).toMatchObject({ namespace: BANISTER_NAMESPACE, name: 'banister', port });
  expect(await webhook.stop()).toBe(0);
});
