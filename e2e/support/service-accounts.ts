import { parseArgs } from 'node:util';
import { BANISTER_NAMESPACE } from '../../cli/sandbox/servers.js';
import { eventually } from '../../cli/sandbox/wait.js';
import { parseObjects, renderChart } from './chart.js';
import type { Json } from './json.js';

interface Administrator {
  apply(objects: object[], ...flags: string[]): Promise<string>;
  kubectl(args: string[]): Promise<string>;
  api(method: string, path: string, body: object): Promise<Json>;
}

const RBAC_KIND = /^(ServiceAccount|(Cluster)?Role(Binding)?)$/;

/** Gives Banister's processes exactly the rights that the chart grants, so that a missing verb fails a test. */
export class ServiceAccounts {
  private readonly tokens = new Map<string, Promise<string>>();

  constructor(private readonly cluster: Administrator) {}

  /** The controller's rights depend on the `--mode` and `--cloud` among its flags. */
  tokenFor(command: 'webhook' | 'controller', flags: string[]): Promise<string> {
    if (command === 'webhook') return this.token('banister', {});
    const options = { mode: { type: 'string' }, cloud: { type: 'string' } } as const;
    const { mode = 'active', cloud = 'simulated' } = parseArgs({
      args: flags,
      options,
      strict: false,
    }).values;
    const controller = { enabled: true, separate: true, clusterName: 'sandbox', mode, cloud };
    return this.token(`banister-controller-${mode}-${cloud}`, controller);
  }

  private token(account: string, controller: object): Promise<string> {
    const token = this.tokens.get(account) ?? this.install(account, controller);
    this.tokens.set(account, token);
    return token;
  }

  private async install(account: string, controller: object): Promise<string> {
    const chart = await renderChart({
      controller,
      crds: { install: false },
      initialPolicy: { enabled: false },
    });
    // Renamed, so that an observer and an active controller can run in one cluster.
    const objects = parseObjects(chart.replaceAll('banister-controller', account));
    await this.cluster.apply(
      objects.filter(({ kind }) => RBAC_KIND.test(kind)),
      '--server-side',
    );
    const user = `system:serviceaccount:${BANISTER_NAMESPACE}:${account}`;
    await eventually(() =>
      this.cluster.kubectl(['auth', 'can-i', 'update', 'leases', '-n', BANISTER_NAMESPACE, '--as', user]),
    );
    return tokenOf(this.cluster, account);
  }
}

export async function tokenOf(
  cluster: Administrator,
  account: string,
  namespace = BANISTER_NAMESPACE,
): Promise<string> {
  const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${account}/token`;
  return (await cluster.api('POST', path, { spec: { expirationSeconds: 86_400 } })).status.token;
}
