// `banister diff` on dumps of 200 and of 2,000 full nodes, for a change that replaces every node under a 10% budget.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { dumpOf } from '../../cli/diff/testing/scenes.js';
import { largeCluster } from '../../controller/controllers/disruption/testing/large-cluster.js';
import { revised } from '../../controller/controllers/disruption/testing/scenes.js';
import { figure, PRINT_PEAK, ratio } from './report.js';

async function measure(folder: string, nodes: number): Promise<number> {
  const { cluster } = await largeCluster(1, nodes, [8]);
  const { metadata, ...pool } = revised(cluster.pools.get('default'));
  const [dump, change] = [join(folder, 'dump.json'), join(folder, 'change.json')];
  // The command reads the real clock.
  const items = JSON.stringify(dumpOf(cluster)).replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, '2026-01-01T00:00:00Z');
  writeFileSync(dump, `{"apiVersion": "v1", "kind": "List", "items": ${items}}`);
  writeFileSync(change, JSON.stringify({ ...pool, metadata: { name: metadata.name } }));

  const args = ['--import', PRINT_PEAK, 'dist/cli/main.js', 'diff', '--from', dump, change, '-o', 'json'];
  const start = performance.now();
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
  });
  const seconds = (performance.now() - start) / 1000;
  if (status !== 0) throw new Error(`diff exited with ${status}: ${stderr.slice(-2000)}`);
  const { before, nodesReplaced } = JSON.parse(stdout);
  if (nodesReplaced !== before.nodes)
    throw new Error(`it replaced ${nodesReplaced} of ${before.nodes} nodes`);
  const label = `${cluster.nodes.size} nodes, ${cluster.pods.size} pods`;
  figure(`${label}: time`, seconds, { unit: 's' });
  figure(`${label}: peak memory`, Number(stderr.trim().split('\n').at(-1)) / 1024, {
    unit: 'MiB',
    atMost: 1024,
  });
  return seconds;
}

const folder = mkdtempSync(join(tmpdir(), 'banister-bench-'));
try {
  const small = await measure(folder, 200);
  ratio('the large over the small', await measure(folder, 2000), small, { atMost: 15 });
} finally {
  rmSync(folder, { recursive: true });
}
