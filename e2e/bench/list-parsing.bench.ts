// The CPU time to read one page of a list, beside reading all of its text and calling JSON.parse.
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { parseList } from '../../kube/list-parser.js';
import { times } from './controller/large-cluster.js';
import { CASES } from './memory/cases.js';
import { figure, ratio } from './report.js';

const ROUNDS = 7;
const CHUNK_BYTES = 64 * 1024;

async function cpuMillis(work: () => Promise<unknown>): Promise<number> {
  globalThis.gc?.();
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

for (const [name, plural, count] of [
  ['ordinary', 'pods', 250],
  ['operator-pods', 'pods', 250],
  ['large-deployments', 'deployments', 30],
] as const) {
  const items = times(count, CASES[name]!.get(plural)!.at);
  const page = Buffer.from(JSON.stringify({ metadata: {}, items }));
  const chunks = times(Math.ceil(page.length / CHUNK_BYTES), (at) =>
    page.subarray(at * CHUNK_BYTES, (at + 1) * CHUNK_BYTES),
  );
  const parse = async () => {
    let read = 0;
    for await (const batch of parseList(Readable.from(chunks))) read += batch.items.length;
    if (read !== count) throw new Error(`it read ${read} of ${count} items`);
  };
  const [ours, theirs]: [number[], number[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    ours.push(await cpuMillis(parse));
    theirs.push(await cpuMillis(() => json(Readable.from(chunks))));
  }
  figure(`${count} ${plural} in ${(page.length / 1e6).toFixed(1)} MB`, ours, { unit: 'ms' });
  ratio('over JSON.parse', ours, theirs);
}
