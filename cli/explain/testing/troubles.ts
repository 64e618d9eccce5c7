// Seeded clusters in which many pods get no node, often for several reasons at once.
import { daemonSet, nodePool, oneOf, pendingPods, sized } from '../../../controller/plan/testing/builders.js';
import { MIX_LABEL, mixOf } from '../../../controller/plan/testing/mixes.js';
import { Dice } from '../../../controller/plan/testing/workloads.js';
import type { Snapshot } from '../../../controller/plan/state/snapshot.js';
import { NO_GUARDRAILS } from '../../../policies/engine/guardrails.js';
import { offeringKey } from '../../../policies/model/catalog/catalog.js';
import { matchesAnyGlob } from '../../../policies/model/glob.js';
import type { NodePool } from '../../../policies/model/karpenter.js';
import type { Node, Pod, PodController } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { EC2_LABEL } from '../../../policies/providers/aws/labels.js';
import { snapshotOf } from '../../plan/snapshot-of.js';

export interface Scene {
  pools: NodePool[];
  pods: Pod[];
  daemonSets: PodController[];
  nodes: Node[];
  /** Patterns of the offerings that have no capacity. */
  soldOut: string[];
  /** The names of the node classes that do not exist. */
  missingClasses: string[];
  maxNodePrice?: number;
}

export function troubledScene(seed: number): Scene {
  const { name, ...mix } = mixOf(seed, true);
  const dice = new Dice(seed + 1);
  const scene: Scene = { ...JSON.parse(JSON.stringify(mix)), soldOut: [], missingClasses: [] };
  for (const { spec } of scene.pools) {
    const { spec: nodeSpec } = spec.template;
    const narrow = (chance: number, requirement) =>
      dice.chance(chance) && nodeSpec.requirements.push(requirement);
    // Few types keep the plans quick.
    narrow(1, oneOf(EC2_LABEL.generation, dice.pick(['5', '6'])));
    narrow(0.3, { key: EC2_LABEL.cpu, operator: 'Lt', values: [dice.pick(['3', '5', '17'])] });
    narrow(0.2, oneOf(LABEL.capacityType, 'on-demand', 'spot'));
    narrow(0.15, { key: LABEL.instanceType, operator: 'Exists', minValues: dice.pick([5, 20, 50]) });
    if (dice.chance(0.2))
      nodeSpec.taints = [...(nodeSpec.taints ?? []), { key: 'gpu', value: 'no', effect: 'NoExecute' }];
    if (dice.chance(0.15)) spec.limits = { cpu: dice.between(0, 20), memory: `${dice.between(0, 40)}Gi` };
    if (dice.chance(0.08)) scene.missingClasses.push((nodeSpec.nodeClassRef.name = 'typo'));
  }
  const labels = { [MIX_LABEL]: name };
  if (dice.chance(0.1)) {
    const requirements = [
      oneOf(LABEL.instanceType, 'c6a.large', 'm6a.2xlarge'),
      oneOf(LABEL.capacityType, 'on-demand'),
    ];
    scene.pools.push(nodePool('fixed', { labels, requirements, replicas: dice.between(0, 2) }));
  }
  const odd = dice.pick([
    sized('200', '8Gi'),
    sized('2000', '8Gi'),
    sized('1', '900Gi'),
    sized('1', '1Gi', {}, { 'nvidia.com/gpu': '1' }),
    sized('1', '1Gi', { nodeSelector: { [LABEL.arch]: 'arm64' } }),
    sized('1', '1Gi', { nodeSelector: { [LABEL.zone]: 'us-east-1d' } }),
    sized('1', '1Gi', { nodeSelector: { [EC2_LABEL.family]: 't3' } }),
    sized('1', '1Gi', { nodeSelector: { [LABEL.nodePool]: 'absent' } }),
    sized('24', '1Gi', { nodeSelector: { disk: 'fast' } }),
  ]);
  scene.pods.push(...pendingPods('odd', dice.between(1, 2), odd, name));
  if (dice.chance(0.1)) scene.daemonSets.push(daemonSet('heavy', sized('3', '2Gi')));
  if (dice.chance(0.25))
    scene.soldOut = [dice.pick(['*/*/spot', '*/*/*', '*/us-east-1a/*', '*.large/*/*', 'c*/*/*'])];
  if (dice.chance(0.1)) scene.maxNodePrice = dice.pick([0.01, 0.08, 0.3]);
  return scene;
}

/** The planner remembers what it derives from an object, so each snapshot has its own copies. */
export function snapshotOfScene(scene: Scene): Snapshot {
  const { pools, pods, daemonSets, nodes, soldOut, missingClasses, maxNodePrice }: Scene = JSON.parse(
    JSON.stringify(scene),
  );
  const guardrails = maxNodePrice
    ? { ...NO_GUARDRAILS, poolBounds: () => [{ rule: 'money/cap', maxNodePrice }] }
    : NO_GUARDRAILS;
  const snapshot = snapshotOf([...pools, ...pods, ...daemonSets, ...nodes], { guardrails });
  const [catalog] = snapshot.catalogs.values();
  const offerings =
    soldOut.length > 0
      ? catalog!.types.flatMap(({ name, offerings }) => offerings.map((each) => offeringKey(name, each)))
      : [];
  return {
    ...snapshot,
    unavailable: new Set(offerings.filter((key) => matchesAnyGlob(soldOut, key))),
    catalogs: new Map([...snapshot.catalogs].filter(([key]) => !missingClasses.includes(key.split('/')[1]!))),
  };
}
