import { defineRule, type Pace, ParamError } from '../engine/rule.js';
import { choice, duration, type Infer, integer, list, number, object, text } from '../engine/schema.js';
import { parseDuration } from '../model/duration.js';
import { DISRUPTION_REASONS } from '../model/node-budgets.js';
import { quote } from '../model/wording.js';

const WEEKDAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'] as const;

const QUIET_HOURS = object('A time of day in which no node is disrupted by choice.', {
  required: {
    from: text('When it starts, such as `"09:00"`.'),
    to: text('When it ends, up to `"24:00"`. A time earlier than `from` is on the next day.'),
  },
  optional: {
    days: list('The days on which it starts. Every day by default.', choice('A day.', WEEKDAYS), {
      minItems: 1,
    }),
    reasons: list('What it holds back. Everything by default.', choice('A reason.', DISRUPTION_REASONS), {
      minItems: 1,
    }),
  },
});

type QuietHours = Infer<typeof QUIET_HOURS>;

/** A day of the week, from Monday as 0, and minutes since midnight. */
interface WallClock {
  day: number;
  minute: number;
}

export const disruptionPace = defineRule({
  schema: object(
    "Slows the controller's voluntary disruption of the pools that it matches. It denies nothing, and binds only in Enforce mode.",
    {
      optional: {
        minSavingPerHour: number('Dollars an hour that moving pods must save, for each node removed.'),
        minSavingPercent: number(
          'The share of the price of the nodes removed that a replacement must save.',
          {
            maximum: 100,
            default: 5,
          },
        ),
        minNodeAge: duration('A node that has pods is not consolidated before it is this old.'),
        maxPerHour: integer(
          'The most nodes disrupted in any hour, over all the pools that this rule matches.',
        ),
        quietHours: list('Times at which no move starts.', QUIET_HOURS),
        timeZone: text('The IANA time zone of `quietHours`, such as `Europe/Berlin`.', { default: 'UTC' }),
        singleReplicas: choice(
          "What becomes of a workload's only pod. `Surge` starts its replacement first where that is safe, `Leave` keeps its node, and `Evict` lets it go down.",
          ['Surge', 'Leave', 'Evict'],
          { default: 'Surge' },
        ),
      },
    },
  ),

  prepare: (written): Pace => ({
    minSaving: written.minSavingPerHour,
    minSavingPercent: written.minSavingPercent,
    minNodeAge: parseDuration(written.minNodeAge),
    maxPerHour: written.maxPerHour,
    singleReplicas: written.singleReplicas,
    quietAt: quietTimes(written.quietHours ?? [], written.timeZone ?? 'UTC'),
  }),

  pace: (_pool, pace) => pace,
});

function quietTimes(periods: QuietHours[], timeZone: string): Pace['quietAt'] {
  if (periods.length === 0 && timeZone === 'UTC') return undefined;
  const wallClockAt = wallClockIn(timeZone);
  const parsed = periods.map((period, index) => ({ period, covers: coverageOf(period, index) }));
  return (now, reason) => {
    const clock = wallClockAt(now);
    const quiet = parsed.find(
      ({ period, covers }) => (period.reasons?.includes(reason) ?? true) && covers(clock),
    );
    return quiet && `${quiet.period.from} to ${quiet.period.to} ${timeZone}`;
  };
}

function coverageOf(period: QuietHours, index: number): (clock: WallClock) => boolean {
  const from = minutesOf(period.from, `quietHours[${index}].from`);
  const to = minutesOf(period.to, `quietHours[${index}].to`);
  if (from === to) {
    throw new ParamError(`quietHours[${index}].to`, 'equals "from"; a whole day is "00:00" to "24:00"');
  }
  const startDays = new Set((period.days ?? WEEKDAYS).map((day) => WEEKDAYS.indexOf(day)));
  return ({ day, minute }) => {
    if (startDays.has(day) && minute >= from) return to < from || minute < to;
    return to < from && minute < to && startDays.has((day + 6) % 7);
  };
}

function minutesOf(time: string, path: string): number {
  if (!/^(([01]?\d|2[0-3]):[0-5]\d|24:00)$/.test(time)) {
    throw new ParamError(path, `${quote(time)} is not a time of day such as "09:00"`);
  }
  const [hours = 0, minutes = 0] = time.split(':').map(Number);
  return hours * 60 + minutes;
}

function wallClockIn(timeZone: string): (now: number) => WallClock {
  const format = formatIn(timeZone);
  return (now) => {
    const parts = new Map(format.formatToParts(now).map(({ type, value }) => [type, value]));
    const day = WEEKDAYS.findIndex((name) => name === parts.get('weekday'));
    return { day, minute: Number(parts.get('hour')) * 60 + Number(parts.get('minute')) };
  };
}

function formatIn(timeZone: string): Intl.DateTimeFormat {
  try {
    const fields = { weekday: 'short', hour: 'numeric', minute: 'numeric', hourCycle: 'h23' } as const;
    return new Intl.DateTimeFormat('en-US', { timeZone, ...fields });
  } catch {
    throw new ParamError('timeZone', `${quote(timeZone)} is not an IANA time zone such as "Europe/Berlin"`);
  }
}
