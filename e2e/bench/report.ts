/** The repeated measurements of one figure, or its single measurement. */
export type Samples = number | number[];

export interface FigureOptions {
  unit?: string;
  atMost?: number;
  atLeast?: number;
}

export function percentile(samples: number[], fraction: number): number {
  const sorted = samples.toSorted((a, b) => a - b);
  return sorted[Math.max(0, Math.ceil(fraction * sorted.length) - 1)] ?? NaN;
}

export function median(samples: number[]): number {
  return percentile(samples, 0.5);
}

/** Prints the median, the spread and, if there is a target, whether the median meets it. */
export function figure(label: string, samples: Samples, options: FigureOptions = {}): void {
  const values = [samples].flat();
  if (values.length === 0 || !values.every(Number.isFinite))
    throw new Error(`${label}: no valid measurement`);
  const value = median(values);
  const spread = `(${format(percentile(values, 0))} to ${format(percentile(values, 1))}, ${values.length} runs)`;
  const cells = [withUnit(value, options), values.length > 1 ? spread : '', verdict(value, options)];
  console.log(`  ${label.padEnd(60)} ${cells.filter(Boolean).join('  ')}`);
}

/** Prints ours ÷ theirs. Samples pair up by round, so that a slow moment of the machine cancels out. */
export function ratio(label: string, ours: Samples, theirs: Samples, target: FigureOptions = {}): void {
  const divisors = [theirs].flat();
  const ratios = [ours].flat().map((value, round) => value / (divisors[round] ?? NaN));
  figure(label, ratios, { unit: '×', ...target });
}

function verdict(value: number, options: FigureOptions): string {
  const { atMost, atLeast } = options;
  const outcome = (isMet: boolean) => (isMet ? 'met' : 'MISSED');
  if (atMost !== undefined) return `target at most ${withUnit(atMost, options)}: ${outcome(value <= atMost)}`;
  if (atLeast !== undefined)
    return `target at least ${withUnit(atLeast, options)}: ${outcome(value >= atLeast)}`;
  return '';
}

function withUnit(value: number, { unit = '' }: FigureOptions): string {
  return format(value) + (['', '×', '%'].includes(unit) ? unit : ` ${unit}`);
}

function format(value: number): string {
  return Math.abs(value) >= 100 ? value.toFixed(0) : String(Number(value.toPrecision(3)));
}

/** For `node --import`: the last line on standard error is then the peak resident memory, in KiB. */
export const PRINT_PEAK =
  "data:text/javascript,process.on('exit', () => console.error(process.resourceUsage().maxRSS))";
