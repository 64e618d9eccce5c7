export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
/** As clouds bill a month. */
export const HOURS_IN_A_MONTH = 730;

const UNITS = new Map(Object.entries({ ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: SECOND, m: MINUTE, h: HOUR }));
const MAX_LENGTH = 100;

/** Milliseconds of a Go duration such as `1h30m`. Karpenter's `Never` is `Infinity`. */
export function parseDuration(text: unknown): number | undefined {
  if (typeof text !== 'string' || text === '' || text.length > MAX_LENGTH) return undefined;
  if (text === 'Never') return Infinity;
  if (text === '0') return 0;
  const part = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h)/y;
  let total = 0;
  while (part.lastIndex < text.length) {
    const match = part.exec(text);
    if (!match) return undefined;
    total += Number(match[1]) * (UNITS.get(match[2] ?? '') ?? 0);
  }
  return total;
}

/** To the nearest second, in the form that `parseDuration` reads. */
export function formatDuration(milliseconds: number): string {
  if (milliseconds === Infinity) return 'Never';
  const seconds = Math.round(milliseconds / SECOND);
  const parts = { h: Math.floor(seconds / 3600), m: Math.floor(seconds / 60) % 60, s: seconds % 60 };
  const written = Object.entries(parts).filter(([, count]) => count > 0);
  return written.map(([unit, count]) => `${count}${unit}`).join('') || '0s';
}
