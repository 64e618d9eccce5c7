import { figure, median, ratio } from '../report.js';

const ROUNDS = 5;
export const MOST_GROWTH = 12;

/** Prepares new input outside the measurement, since results are remembered for as long as an object lives. */
export type Trial = (round: number) => () => unknown;

/** CPU time on all threads. The trials take turns, after a round that warms them up. */
export async function cpuMillis(trials: Trial[]): Promise<number[][]> {
  const columns = trials.map((): number[] => []);
  for (let round = 0; round <= ROUNDS; round++) {
    for (const [index, trial] of trials.entries()) {
      const run = trial(round);
      const before = process.cpuUsage();
      await run();
      const { user, system } = process.cpuUsage(before);
      if (round > 0) columns[index]!.push((user + system) / 1000);
    }
  }
  return columns;
}

export interface Sizes {
  name: string;
  large: number;
  limit?: number;
}

/** Prints the growth from a tenth of the large size, and the cost at the limit. Gives the dearest median. */
export async function growth(
  { name, large, limit }: Sizes,
  trialAt: (size: number) => Trial,
): Promise<number> {
  const sizes = [large / 10, large, ...(limit === undefined ? [] : [limit])];
  const samples = await cpuMillis(sizes.map(trialAt));
  const [small, big, atLimit] = samples;
  const shown = (size: number): string => `${size}${size > (limit ?? Infinity) ? '*' : ''}`;
  const medians = [small!, big!].map((it) => median(it).toFixed(1)).join(' and ');
  ratio(`${name}: ${shown(large / 10)}, ${shown(large)} (${medians} ms)`, big!, small!, {
    atMost: MOST_GROWTH,
  });
  if (atLimit) figure(`  at its limit of ${limit}`, atLimit, { unit: 'ms' });
  return Math.max(...samples.map(median));
}
