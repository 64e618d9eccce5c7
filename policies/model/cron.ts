// Schedules in the dialect of Go's robfig/cron, which Karpenter reads budgets with. All times are UTC.
import { HOUR, MINUTE } from './duration.js';
import { quote } from './wording.js';

export class CronError extends Error {}

export interface Schedule {
  minutes: ReadonlySet<number>;
  hours: ReadonlySet<number>;
  days: ReadonlySet<number>;
  months: ReadonlySet<number>;
  weekdays: ReadonlySet<number>;
  /** When both day fields are restricted, a day that matches either one counts. */
  eitherDay: boolean;
}

interface Field {
  name: string;
  min: number;
  max: number;
  /** Names for the values, from `min` up. */
  words?: string[];
}

const MINUTES: Field = { name: 'minute', min: 0, max: 59 };
const HOURS: Field = { name: 'hour', min: 0, max: 23 };
const DAYS: Field = { name: 'day of month', min: 1, max: 31 };
const MONTHS: Field = {
  name: 'month',
  min: 1,
  max: 12,
  words: 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' '),
};
const WEEKDAYS: Field = {
  name: 'day of week',
  min: 0,
  max: 6,
  words: 'sun mon tue wed thu fri sat'.split(' '),
};

const SHORTHANDS = new Map([
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
  ['@monthly', '0 0 1 * *'],
  ['@weekly', '0 0 * * 0'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@hourly', '0 * * * *'],
]);

const DAY = 24 * HOUR;
const LONGEST_MONTHS = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

/** Throws a `CronError` that says what is wrong. A schedule that can never fire is an error too. */
export function parseCron(text: string): Schedule {
  const parts = expandShorthand(text.trim()).match(/\S+/g) ?? [];
  if (parts.length !== 5) {
    throw new CronError(
      `needs 5 fields (minute, hour, day of month, month, day of week), has ${parts.length}`,
    );
  }
  const [minute = '', hour = '', day = '', month = '', weekday = ''] = parts;
  const schedule = {
    minutes: parseField(minute, MINUTES),
    hours: parseField(hour, HOURS),
    days: parseField(day, DAYS),
    months: parseField(month, MONTHS),
    weekdays: parseField(weekday, WEEKDAYS),
    eitherDay: !isWildcard(day) && !isWildcard(weekday),
  };
  if (!canFire(schedule)) throw new CronError('never fires: none of its months has such a day');
  return schedule;
}

/** The first time that the schedule fires later than `after`, in milliseconds since the epoch. */
export function nextFiring(schedule: Schedule, after: number): number {
  let time = startOfNext(MINUTE, after);
  for (;;) {
    const date = new Date(time);
    if (Number.isNaN(date.getTime())) return Infinity;
    if (!firesOnDay(schedule, date)) time = startOfNext(DAY, time);
    else if (!schedule.hours.has(date.getUTCHours())) time = startOfNext(HOUR, time);
    else if (!schedule.minutes.has(date.getUTCMinutes())) time += MINUTE;
    else return time;
  }
}

/** Whether `now` lies less than `duration` after a firing. */
export function isInWindow(schedule: Schedule, duration: number, now: number): boolean {
  // Every schedule fires within any ten years, and dates end somewhere.
  return nextFiring(schedule, now - Math.min(duration, 3660 * DAY)) <= now;
}

function startOfNext(unit: number, time: number): number {
  return (Math.floor(time / unit) + 1) * unit;
}

function firesOnDay({ days, months, weekdays, eitherDay }: Schedule, date: Date): boolean {
  if (!months.has(date.getUTCMonth() + 1)) return false;
  const [isDay, isWeekday] = [days.has(date.getUTCDate()), weekdays.has(date.getUTCDay())];
  return eitherDay ? isDay || isWeekday : isDay && isWeekday;
}

function canFire({ days, months, eitherDay }: Schedule): boolean {
  const firstDay = Math.min(...days);
  return eitherDay || [...months].some((month) => firstDay <= (LONGEST_MONTHS[month - 1] ?? 0));
}

function expandShorthand(text: string): string {
  if (/^(CRON_)?TZ=/.test(text)) throw new CronError('cannot name a time zone: schedules are in UTC');
  if (!text.startsWith('@')) return text;
  const expanded = SHORTHANDS.get(text);
  if (expanded) return expanded;
  throw new CronError(`${quote(text)} is not one of ${[...SHORTHANDS.keys()].join(', ')}`);
}

/** A star with a step above 1 restricts its field like any list. */
function isWildcard(text: string): boolean {
  return text.split(',').some((range) => /^[*?](-[^/]*)?(\/\+?0*1)?$/.test(range));
}

function parseField(text: string, field: Field): Set<number> {
  const ranges = text.split(',').filter((range) => range !== '');
  if (ranges.length === 0) throw new CronError(`${field.name} ${quote(text)} has no value`);
  return new Set(ranges.flatMap((range) => parseRange(range, field)));
}

function parseRange(text: string, field: Field): number[] {
  const fail = (why: string): never => {
    throw new CronError(`${field.name} ${quote(text)} ${why}`);
  };
  const valueOf = (word: string): number => {
    const index = field.words?.indexOf(word.toLowerCase()) ?? -1;
    const value = index >= 0 ? field.min + index : (wholeNumber(word) ?? fail('is not a number or a range'));
    return value >= field.min && value <= field.max ? value : fail(`is outside ${field.min}-${field.max}`);
  };

  const [span = '', stepText, extraStep] = text.split('/');
  const [low = '', high, extraBound] = span.split('-');
  const isStar = low === '*' || low === '?';
  if (extraStep !== undefined) fail('has more than one slash');
  if (extraBound !== undefined && !isStar) fail('has more than one hyphen');
  const step = stepText === undefined ? 1 : wholeNumber(stepText) || fail('needs a step of 1 or more');

  const first = isStar ? field.min : valueOf(low);
  // `5/20` means from 5 to the end.
  const isOpenEnded = isStar || (high === undefined && stepText !== undefined);
  const last = isOpenEnded ? field.max : valueOf(high ?? low);
  if (first > last) fail('runs backwards');
  const values: number[] = [];
  for (let value = first; value <= last; value += step) values.push(value);
  return values;
}

function wholeNumber(text: string): number | undefined {
  return /^\+?\d+$/.test(text) ? Number(text) : undefined;
}
