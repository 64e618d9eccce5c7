import { LABEL } from '../../../policies/model/labels.js';
import { own } from '../../../policies/model/objects.js';
import type { PodReport, ProvisionPlan } from '../provision-plan.js';
import type { Work } from '../work.js';
import type { Round } from './round.js';
import { type Trial, type TrialOptions, tryWithout } from './trial.js';
import type { Blocker, Candidate } from './types.js';
import { priceOf } from './worth.js';

/** With fewer cheaper types, a spot node would be replaced again and again, down to the least available. */
const SPOT_TYPES = 15;
/** Replacements are strictly cheaper. */
const LEAST_DIFFERENCE = 1e-6;

export const NO_SAVING: Blocker = {
  code: 'NoSaving',
  message: 'its pods fit neither on other nodes nor on cheaper ones',
};

/** Looks for homes that cost `saving` less, with no pod giving up a preference for the sake of it. */
export function* tryCheaper(
  round: Round,
  candidates: readonly Candidate[],
  saving: number,
  options: TrialOptions,
): Work<Trial> {
  const isOneSpot = candidates.length === 1 && own(candidates[0]?.host.labels, LABEL.capacityType) === 'spot';
  const cheaper = (lostAnyway: number): Work<Trial> =>
    tryWithout(round, candidates, {
      ...options,
      maxPrice: priceOf(candidates) - Math.max(saving, LEAST_DIFFERENCE),
      spotTypes: isOneSpot ? SPOT_TYPES : undefined,
      objects: (plan) => preferenceBlocker(plan, lostAnyway) ?? options.objects?.(plan),
    });
  const trial = yield* cheaper(0);
  if (trial.blocker?.code !== 'PodPreference') return trial;
  const atAnyPrice = yield* tryWithout(round, candidates, { objects: () => NO_SAVING });
  const lostAnyway = lostPreferences(atAnyPrice.plan).length;
  return lostPreferences(trial.plan).length <= lostAnyway ? yield* cheaper(lostAnyway) : trial;
}

function lostPreferences({ notes }: ProvisionPlan): PodReport[] {
  return notes.filter(({ code }) => code === 'PreferenceDropped');
}

function preferenceBlocker(plan: ProvisionPlan, lostAnyway: number): Blocker | undefined {
  const lost = lostPreferences(plan)[lostAnyway];
  return (
    lost && { code: 'PodPreference', message: `pod ${lost.pod} would lose a preference: ${lost.reason}` }
  );
}
