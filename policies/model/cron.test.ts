import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { CronError, isInWindow, nextFiring, parseCron } from './cron.js';
import { HOUR, MINUTE } from './duration.js';

const FRIDAY = Date.parse('2027-01-01T00:00:00Z');

describe('parseCron', () => {
  test.each([
    ['5/20 * * * *', '2027-01-01T00:05', '2027-01-01T00:25'],
    ['@midnight', '2027-01-02T00:00', '2027-01-03T00:00'],
    ['@weekly', '2027-01-03T00:00', '2027-01-10T00:00'],
    ['1,1 9 * * mon-FRI', '2027-01-01T09:01', '2027-01-04T09:01'],
    ['0 0 */1 * MON', '2027-01-04T00:00', '2027-01-11T00:00'],
    ['0 0 */2 * MON', '2027-01-03T00:00', '2027-01-04T00:00'],
    ['0 0 ? feb ?', '2027-02-01T00:00', '2027-02-02T00:00'],
    ['0 0 29 2 *', '2028-02-29T00:00', '2032-02-29T00:00'],
    [' 0\t22  * * 0-6/6 ', '2027-01-02T22:00', '2027-01-03T22:00'],
  ])('%s fires at %s, then %s', (text, ...expected) => {
    const first = nextFiring(parseCron(text), FRIDAY);
    const times = [first, nextFiring(parseCron(text), first)];
    expect(times.map((time) => new Date(time).toISOString().slice(0, 16))).toEqual(expected);
  });

  test.each([
    ['0 0 * * * *', 'needs 5 fields'],
    ['', 'has 0'],
    ['0 0 * * 7', 'day of week "7" is outside 0-6'],
    ['0 0 L * *', 'day of month "L" is not a number'],
    ['0 0 * * MON#1', 'is not a number'],
    ['0 22-6 * * *', 'hour "22-6" runs backwards'],
    ['*/0 * * * *', 'needs a step of 1 or more'],
    ['1/2/3 * * * *', 'more than one slash'],
    ['1-2-3 * * * *', 'more than one hyphen'],
    [', * * * *', 'has no value'],
    ['0 0 30 2 *', 'never fires'],
    ['@every 1h', 'is not one of @yearly'],
    ['CRON_TZ=Asia/Tokyo 0 0 * * *', 'schedules are in UTC'],
  ])('refuses %j', (text, message) => {
    expect(() => parseCron(text)).toThrow(message);
  });

  test('any text gives a CronError, or a schedule that fires', () => {
    const piece = fc.constantFrom(...'* ? / - , + 0 1 2 7 29 31 60 1e3 MON feb L constructor'.split(' '));
    const field = fc.oneof(fc.constant('*'), fc.string({ unit: piece, minLength: 1, maxLength: 3 }));
    const line = fc.array(field, { minLength: 5, maxLength: 5 }).map((fields) => fields.join(' '));
    const firesOrFails = (text: string) => {
      try {
        return nextFiring(parseCron(text), FRIDAY) < FRIDAY + 9 * 366 * 24 * HOUR;
      } catch (error) {
        return error instanceof CronError;
      }
    };
    fc.assert(fc.property(fc.oneof(line, fc.string({ unit: 'binary' })), firesOrFails), { numRuns: 3000 });
  });
});

describe('windows', () => {
  test('open at the firing and close when the duration has passed', () => {
    const nine = FRIDAY + 9 * HOUR;
    const times = [nine - 1, nine, nine + 8 * HOUR - 1, nine + 8 * HOUR];
    const open = times.map((now) => isInWindow(parseCron('0 9 * * *'), 8 * HOUR, now));
    expect(open).toEqual([false, true, true, false]);
    expect(isInWindow(parseCron('@yearly'), 1e30, nine)).toBe(true);
  });

  test('the next firing is the one that a walk over every minute finds', () => {
    const some = (max: number) => fc.array(fc.nat(max), { minLength: 1, maxLength: 4 });
    const agrees = (minutes: number[], hours: number[], weekdays: number[], offset: number) => {
      const after = FRIDAY + offset;
      const fires = (date: Date) =>
        minutes.includes(date.getUTCMinutes()) &&
        hours.includes(date.getUTCHours()) &&
        weekdays.includes(date.getUTCDay());
      let time = after - (after % MINUTE) + MINUTE;
      while (!fires(new Date(time))) time += MINUTE;
      expect(nextFiring(parseCron(`${minutes} ${hours} * * ${weekdays}`), after)).toBe(time);
    };
    fc.assert(fc.property(some(59), some(23), some(6), fc.nat(), agrees), { numRuns: 100 });
  });
});
