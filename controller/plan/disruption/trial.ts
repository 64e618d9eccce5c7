// Tries the pods of some nodes somewhere else.
import { hasCondition } from '../../../policies/model/objects.js';
import type { ProvisionPlan } from '../provision-plan.js';
import type { StateNode } from '../state/state-node.js';
import { type SimulationOptions, simulateScheduling } from '../simulate-scheduling.js';
import type { Work } from '../work.js';
import type { Round } from './round.js';
import type { Blocker, Candidate } from './types.js';

export type Trial = { plan: ProvisionPlan; blocker?: undefined } | { plan: ProvisionPlan; blocker: Blocker };

export interface TrialOptions extends Pick<SimulationOptions, 'maxPrice' | 'maxLaunches' | 'spotTypes'> {
  avoids?: ReadonlySet<StateNode>;
  /** No pod may count on a node that is already there. */
  onlyNewNodes?: boolean;
  /** A last word on a plan that places every pod. */
  objects?: (plan: ProvisionPlan) => Blocker | undefined;
}

/** With no blocker, the plan stands: the nodes are gone, and their pods hold their new room. */
export function* tryWithout(
  round: Round,
  candidates: readonly Candidate[],
  options: TrialOptions = {},
): Work<Trial> {
  const { avoids, onlyNewNodes, objects, ...limits } = options;
  let blocker: Blocker | undefined;
  const pods = candidates.flatMap((candidate) => candidate.pods);
  round.steps -= pods.length;
  const plan = yield* simulateScheduling(round.cluster, {
    ...limits,
    meter: round.meter,
    pods,
    without: candidates.map(({ host }) => host),
    accepts: (host) => !onlyNewNodes && isDependable(host) && !avoids?.has(host),
    keep: (proposed) => !(blocker = placementBlocker(proposed) ?? objects?.(proposed)),
  });
  blocker ??= placementBlocker(plan);
  if (blocker) return { plan, blocker };
  round.expect(plan);
  return { plan };
}

/** No move counts on a node that may never start, so none waits for another. */
function isDependable({ isInitialized, node }: StateNode): boolean {
  return isInitialized && node !== undefined && hasCondition(node, 'Ready');
}

function placementBlocker({ unschedulable: [homeless], notes }: ProvisionPlan): Blocker | undefined {
  if (homeless) {
    return {
      code: 'NoReplacement',
      message: `pod ${homeless.pod} would have nowhere to run: ${homeless.reason}`,
    };
  }
  const gated = notes.find(({ code }) => code === 'GatedCapacity');
  return (
    gated && {
      code: 'PolicyGate',
      message: `pod ${gated.pod} would land where policy forbids: ${gated.reason}`,
    }
  );
}
