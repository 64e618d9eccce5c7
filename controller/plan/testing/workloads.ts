// Seeded workloads for tests and benchmarks.
import type { KubeObject, PodSpec } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { daemonSet, nodePool, pendingPods, sized } from './builders.js';

export class Dice {
  private state: number;

  constructor(seed: number) {
    this.state = (Math.abs(seed) * 7919 + 104_729) % 2_147_483_647 || 1;
  }

  next(): number {
    this.state = (this.state * 48_271) % 2_147_483_647;
    return this.state / 2_147_483_647;
  }

  between(least: number, most: number): number {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  chance(share: number): boolean {
    return this.next() < share;
  }

  pick<Value>(values: readonly Value[]): Value {
    return values[this.between(0, values.length - 1)]!;
  }
}

export const DAEMON_SETS = [
  daemonSet('cni', sized('50m', '128Mi')),
  daemonSet('logs', sized('100m', '256Mi')),
  daemonSet('metrics', sized('100m', '128Mi')),
];

export function someSize(dice: Dice, spec: Partial<PodSpec> = {}): PodSpec {
  const millicores = dice.pick([100, 100, 250, 250, 500, 500, 500, 1000, 1000, 1500, 2000, 4000]);
  const mebibytes = Math.ceil((millicores * dice.pick([1, 2, 2, 4, 4, 8])) / 64) * 64;
  return sized(`${millicores}m`, `${mebibytes}Mi`, spec);
}

/** One on-demand pool, three DaemonSets and Deployments of mixed sizes with no constraints. */
export function packingWorkload(seed: number, pods: number): KubeObject[] {
  const dice = new Dice(seed);
  const objects: KubeObject[] = [nodePool(), ...DAEMON_SETS];
  for (let left = pods, app = 0; left > 0; app++) {
    const most = dice.chance(0.3) ? 8 : Math.min(150, Math.max(10, pods / 10));
    const replicas = Math.min(left, dice.between(1, most));
    objects.push(...pendingPods(`app${app}`, replicas, someSize(dice)));
    left -= replicas;
  }
  return objects;
}

export function spreadBy(topologyKey: string, app: string, more = {}): Partial<PodSpec> {
  const labelSelector = { matchLabels: { app } };
  return {
    topologySpreadConstraints: [
      { topologyKey, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule', labelSelector, ...more },
    ],
  };
}

const required = (topologyKey: string, app: string) => ({
  requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey, labelSelector: { matchLabels: { app } } }],
});

export function awayFrom(topologyKey: string, app: string): Partial<PodSpec> {
  return { affinity: { podAntiAffinity: required(topologyKey, app) } };
}

export function near(topologyKey: string, app: string): Partial<PodSpec> {
  return { affinity: { podAffinity: required(topologyKey, app) } };
}

/** Deployments of 50 replicas. A fifth spread over zones, and a tenth keep to one pod on a node. */
export function constrainedWorkload(seed: number, deployments: number): KubeObject[] {
  const dice = new Dice(seed);
  const pods = Array.from({ length: deployments }, (_, index) => {
    const app = `app${index}`;
    const constraint =
      index % 5 === 0 ? spreadBy(LABEL.zone, app) : index % 10 === 1 ? awayFrom(LABEL.hostname, app) : {};
    return pendingPods(app, 50, someSize(dice, constraint));
  });
  return [nodePool(), ...DAEMON_SETS, ...pods.flat()];
}
