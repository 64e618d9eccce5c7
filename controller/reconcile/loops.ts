import type { Loop, Mode } from './context.js';

const cloudUpkeep: Loop = ({ cloud, signal }) => cloud.run(signal);

/** What a leader runs, side by side. One line for each loop. */
export const LOOPS: Record<Mode, Loop[]> = {
  active: [
    cloudUpkeep,
    // Disruption:
  ],
  observe: [
    // Disruption:
  ],
};
