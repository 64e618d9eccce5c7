// `banister report -o html` on live clusters of 200 and of 2,000 nodes, with objects of real size.
import { writeFileSync } from 'node:fs';
import { banister } from '../../cli/testing/banister.js';
import { Workspace } from '../../cli/sandbox/workspace.js';
import { listen } from '../../kube/index.js';
import { nodeGroupCluster } from './node-group-cluster.js';
import { kubeconfigFor, pagingServer } from './paging-server.js';
import { figure, PRINT_PEAK, ratio } from './report.js';

const workspace = new Workspace();

async function measure(nodes: number): Promise<number> {
  const collections = nodeGroupCluster(nodes);
  const api = pagingServer(collections);
  const kubeconfig = workspace.path('kubeconfig');
  writeFileSync(kubeconfig, kubeconfigFor(await listen(api, '127.0.0.1', 0)));
  const report = async (format: string) => {
    const env = { NODE_OPTIONS: `--import ${JSON.stringify(PRINT_PEAK)}` };
    const result = await banister(['report', '--kubeconfig', kubeconfig, '-o', format], { env });
    if (result.code !== 0)
      throw new Error(`report exited with ${result.code}: ${result.stderr.slice(-2000)}`);
    return result;
  };
  try {
    const start = performance.now();
    const { stdout, stderr } = await report('html');
    const seconds = (performance.now() - start) / 1000;
    const lines = stderr.trim().split('\n');
    const label = `${nodes} nodes, ${collections.get('pods')!.size} pods`;
    figure(`${label}: time`, seconds, { unit: 's' });
    figure(`${label}: peak memory`, Number(lines.at(-1)) / 1024, { unit: 'MiB', atMost: 1024 });
    figure(`${label}: lines of progress`, lines.length - 1);
    figure(`${label}: the page`, Buffer.byteLength(stdout) / 2 ** 20, { unit: 'MiB' });

    // A lever that gave up would be quick.
    const { savings, staying } = JSON.parse((await report('json')).stdout);
    if (staying.length > 0 || !savings.every(({ savingPerHour }) => savingPerHour > 0))
      throw new Error('some pods were not placed, or a lever saved nothing');
    return seconds;
  } finally {
    api.close().closeAllConnections();
  }
}

try {
  const small = await measure(200);
  ratio('the large over the small', await measure(2000), small, { atMost: 15 });
} finally {
  await workspace.close();
}
