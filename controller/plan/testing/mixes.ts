// Seeded mixes of pools and scheduling constraints. Each keeps to its own namespace and its own pools.
import type { NodePool } from '../../../policies/model/karpenter.js';
import type { Node, Pod, PodController, PodSpec } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { EC2_LABEL } from '../../../policies/providers/aws/labels.js';
import { boundTo, daemonSet, foreignNode, GENERAL, nodePool, oneOf, pendingPods, sized } from './builders.js';
import { awayFrom, Dice, near, someSize, spreadBy } from './workloads.js';

export const MIX_LABEL = 'example.test/mix';
const TEAM = 'example.test/team';
const ZONES = ['us-east-1a', 'us-east-1b', 'us-east-1c'];

export interface Mix {
  name: string;
  pools: NodePool[];
  pods: Pod[];
  daemonSets: PodController[];
  nodes: Node[];
}

/** With `isHarsh` there are also limits, DaemonSets, other nodes, and pods that no node can take. */
export function mixOf(seed: number, isHarsh: boolean): Mix {
  const dice = new Dice(seed);
  const name = `mix-${Math.abs(seed)}`;
  const nodes = Array.from({ length: isHarsh ? dice.between(0, 3) : 0 }, (_, index) =>
    foreignNode(`old-${index}`, dice.pick(['2', '8']), { [MIX_LABEL]: name, [LABEL.zone]: dice.pick(ZONES) }),
  );
  const pods = Array.from({ length: dice.between(3, isHarsh ? 8 : 6) }, (_, index) => {
    const spec = someSpec(dice, index, isHarsh);
    const selected = { ...spec, nodeSelector: { ...spec.nodeSelector, [MIX_LABEL]: name } };
    return pendingPods(`app${index}`, dice.between(1, isHarsh ? 14 : 6), selected, name);
  });
  const residents = nodes.map(({ metadata }, index) => {
    const spec = sized(
      '1',
      '1Gi',
      dice.pick([{}, awayFrom(LABEL.hostname, 'app0'), awayFrom(LABEL.zone, 'app1')]),
    );
    return boundTo(metadata.name!, pendingPods(`old${index}`, 1, spec, name)[0]!);
  });
  const daemonSets = [
    daemonSet('everywhere', sized('150m', '200Mi', { tolerations: [{ operator: 'Exists' }] })),
    daemonSet('on-m', sized('600m', '1Gi', { nodeSelector: { [EC2_LABEL.category]: 'm' } })),
    daemonSet('in-b', sized('400m', '1Gi', { nodeSelector: { [LABEL.zone]: ZONES[1]! } })),
    daemonSet('on-c', withHostPort(sized('10m', '10Mi', { nodeSelector: { [EC2_LABEL.category]: 'c' } }))),
  ].filter(() => isHarsh && dice.chance(0.5));
  return {
    name,
    pools: poolsOf(dice, name, isHarsh),
    pods: [...pods.flat(), ...residents],
    daemonSets,
    nodes,
  };
}

function poolsOf(dice: Dice, name: string, isHarsh: boolean): NodePool[] {
  const limits = () =>
    isHarsh
      ? dice.pick([
          undefined,
          undefined,
          { cpu: dice.between(0, 64) },
          { nodes: dice.between(1, 6) },
          { memory: '100Gi' },
        ])
      : undefined;
  const shared = { labels: { [MIX_LABEL]: name }, disruption: { consolidateAfter: 'Never' } };
  const zones = oneOf(LABEL.zone, ...ZONES);
  const diverse = dice.chance(0.3)
    ? [{ key: EC2_LABEL.family, operator: 'Exists' as const, minValues: 4 }]
    : [];
  const main = [...GENERAL.slice(1, 3), zones, oneOf(TEAM, 'red', 'blue'), ...diverse];
  const pools = [nodePool(`${name}-main`, { ...shared, requirements: main, limits: limits() })];
  if (dice.chance(0.5)) {
    const taints = [{ key: 'dedicated', effect: 'NoSchedule' as const }];
    const requirements = [...GENERAL, oneOf(LABEL.zone, ...ZONES.slice(0, 2))];
    pools.push(
      nodePool(`${name}-tainted`, { ...shared, requirements, taints, weight: 10, limits: limits() }),
    );
  }
  return pools;
}

export function withHostPort(spec: PodSpec, hostPort = 8080): PodSpec {
  return { ...spec, containers: [{ ...spec.containers[0]!, ports: [{ containerPort: 80, hostPort }] }] };
}

function someSpec(dice: Dice, index: number, isHarsh: boolean): PodSpec {
  const app = `app${index}`;
  const earlier = `app${dice.between(0, Math.max(0, index - 1))}`;
  const topology = dice.pick([
    {},
    {},
    spreadBy(LABEL.zone, app),
    spreadBy(LABEL.zone, app, { maxSkew: 2, minDomains: 3 }),
    spreadBy(LABEL.hostname, app, { maxSkew: 2 }),
    spreadBy(LABEL.capacityType, app),
    spreadBy(LABEL.zone, app, { whenUnsatisfiable: 'ScheduleAnyway' }),
    awayFrom(LABEL.hostname, app),
    awayFrom(LABEL.hostname, earlier),
    near(LABEL.zone, earlier),
    near(LABEL.hostname, earlier),
    ...(isHarsh
      ? [
          awayFrom(LABEL.zone, app),
          awayFrom(LABEL.zone, earlier),
          spreadBy(TEAM, app),
          near(LABEL.hostname, app),
        ]
      : []),
  ]);
  const nodeSelector = dice.pick<Record<string, string>>([
    ...Array.from({ length: 6 }, () => ({})),
    { [LABEL.arch]: 'amd64' },
    { [LABEL.capacityType]: 'on-demand' },
    { [LABEL.zone]: dice.pick(ZONES) },
    { [TEAM]: dice.pick(['red', 'blue']) },
    ...(isHarsh ? [{ [TEAM]: 'green' }, { [LABEL.instanceType]: 'c5.xlarge' }] : []),
  ]);
  const tolerations = dice.chance(0.3) ? [{ key: 'dedicated', operator: 'Exists' as const }] : undefined;
  const spec = someSize(dice, { ...topology, nodeSelector, tolerations });
  return dice.chance(0.12) ? withHostPort(spec) : spec;
}
