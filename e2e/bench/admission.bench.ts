// CPU and wait for each admission, beside OPA and beside a server that judges nothing.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { packagePath } from '../../cli/package-files.js';
import { putInForce } from '../support/admission.js';
import { nodeClass, nodePool, policy, requirement } from '../support/builders.js';
import { Cluster } from '../support/cluster.js';
import { inTurns, verdictsOf } from './admission/load.js';
import { podReviews, SPOT_TAINT } from './admission/reviews.js';
import { banisterTarget, POD_RULES, startBareServer, startOpa } from './admission/servers.js';
import { figure, ratio } from './report.js';

const NAMESPACES = ['shop', 'billing', 'search', 'batch-etl'];
const ROUNDS = { rounds: 5, count: 8000 };

const bodies = podReviews(2000, (index) => NAMESPACES[index % NAMESPACES.length]!);
const cluster = await new Cluster().start();
try {
  for (const name of NAMESPACES) await cluster.createNamespace(name);
  const spot = {
    requirements: [requirement('karpenter.sh/capacity-type', 'In', 'spot')],
    nodeSpec: { taints: [SPOT_TAINT] },
  };
  await cluster.apply([nodeClass(), nodePool('on-demand'), nodePool('spot', spot)]);
  const target = await banisterTarget(cluster, await cluster.startWebhook());
  figure('Size of a request', bodies.join('').length / bodies.length, { unit: 'bytes' });

  await putInForce(cluster, policy('measured', POD_RULES));
  const opaTarget = await startOpa(cluster);
  const verdicts = await verdictsOf(target, bodies);
  assert.deepEqual(verdicts, await verdictsOf(opaTarget, bodies), 'Banister and OPA disagree');
  assert.equal(new Set(verdicts).size, 4, 'the pods should pass, break each rule, and break both');
  figure('Refused, the same by both', share(verdicts), { unit: '%' });
  const [banister, opa] = await inTurns(
    [
      { target, bodies },
      { target: opaTarget, bodies },
    ],
    ROUNDS,
  );
  figure('CPU, Banister with two rules', banister!.cpuMicros, { unit: 'µs' });
  figure('CPU, OPA', opa!.cpuMicros, { unit: 'µs' });
  ratio('CPU, Banister ÷ OPA', banister!.cpuMicros, opa!.cpuMicros, { atMost: 0.33 });
  figure('p99 wait, Banister', banister!.p99Millis, { unit: 'ms' });
  figure('p99 wait, OPA', opa!.p99Millis, { unit: 'ms' });
  ratio('p99 wait, Banister ÷ OPA', banister!.p99Millis, opa!.p99Millis, { atMost: 0.5 });

  const { spec } = parse(readFileSync(packagePath('policies/presets/production.yaml'), 'utf8'));
  await putInForce(cluster, policy('measured', spec.rules, { ...spec, mode: 'Enforce' }));
  const refused = share(await verdictsOf(target, bodies));
  assert.ok(refused > 0 && refused < 100, 'the production preset should refuse some pods, and not all');
  figure('Refused by the production preset', refused, { unit: '%' });
  const [production, bare] = await inTurns(
    [
      { target, bodies },
      { target: await startBareServer(cluster), bodies },
    ],
    ROUNDS,
  );
  figure('CPU, Banister with the production preset', production!.cpuMicros, { unit: 'µs' });
  figure('CPU, bare node:https', bare!.cpuMicros, { unit: 'µs' });
  ratio('CPU, production preset ÷ bare node:https', production!.cpuMicros, bare!.cpuMicros, { atMost: 2 });
} finally {
  await cluster.stop();
}

function share(verdicts: string[]): number {
  return (100 * verdicts.filter((verdict) => verdict !== 'allowed').length) / verdicts.length;
}
