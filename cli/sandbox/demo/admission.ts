import { example, type Stage } from './stage.js';

const REFUSALS = [
  ['diverse-spot', 'refused/narrow-spot-pool.yaml'],
  ['bounded-pools', 'refused/unbounded-pool.yaml'],
  ['sized-pods', 'refused/unsized-pod.yaml'],
  ['covered-by-pdb', 'refused/uncovered-deployment.yaml'],
  ['drainable', 'refused/undrainable-budget.yaml'],
  ['spot-for-batch', 'refused/spot-toleration.yaml'],
] as const;

const POOL_DEFAULTS = { cpu: '100' };
const POD_DEFAULTS = { cpu: '100m', memory: '128Mi' };

export async function showPolicy(stage: Stage): Promise<void> {
  stage.heading('1. A policy of six rules goes in, and an app that keeps them');
  await stage.show('apply', '-f', example('policy.yaml'));
  await stage.show('wait', '--for=condition=Ready', '--timeout=120s', 'guardrailpolicy/example');
  await stage.show('apply', '-f', example('app.yaml'));
}

export async function showRefusals(stage: Stage): Promise<void> {
  stage.heading('2. Each rule refuses a mistake');
  for (const [rule, file] of REFUSALS) await stage.showRefusal(file, rule);
}

export async function showMutations(stage: Stage): Promise<void> {
  stage.heading('3. With defaults, two rules fill in what is missing instead');
  const patch = [
    { op: 'add', path: '/spec/rules/0/nodePoolLimits/defaults', value: POOL_DEFAULTS },
    { op: 'add', path: '/spec/rules/1/podRequests/defaults', value: POD_DEFAULTS },
  ];
  await stage.show('patch', 'guardrailpolicy/example', '--type=json', '-p', JSON.stringify(patch));
  await stage.showMutation('refused/unbounded-pool.yaml', '.spec.limits', JSON.stringify(POOL_DEFAULTS));
  const requests = '.spec.containers[0].resources.requests';
  await stage.showMutation('refused/unsized-pod.yaml', requests, JSON.stringify(POD_DEFAULTS));
}
