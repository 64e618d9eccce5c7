import { expect, test } from '@jest/globals';
import { guardrailsOf } from '../engine/guardrails.js';
import { pool } from '../testing/objects.js';
import { policyOf, problemsOf, worldOf } from '../testing/worlds.js';

const pacesOf = (disruptionPace, spec = {}) =>
  guardrailsOf(worldOf(policyOf({ disruptionPace }, spec))).pace(pool('default'));

test('reaches the controller only when enforced', () => {
  const written = { minSavingPerHour: 0.02, minNodeAge: '30m', maxPerHour: 4, singleReplicas: 'Leave' };
  expect(pacesOf(written)).toMatchObject([
    { rule: 'test/rule', minSaving: 0.02, minNodeAge: 1_800_000, maxPerHour: 4, singleReplicas: 'Leave' },
  ]);
  expect(pacesOf(written, { mode: 'Audit' })).toEqual([]);
});

test.each([
  ['2027-01-01T20:59:00Z', false],
  ['2027-01-01T21:00:00Z', true],
  ['2027-01-02T04:59:00Z', true],
  ['2027-01-02T05:00:00Z', false],
  ['2027-01-01T04:00:00Z', false],
  ['2027-07-02T20:00:00Z', true],
  ['2027-07-03T04:00:00Z', false],
])('Friday night in Berlin, in winter and summer time: %s is quiet: %s', (time, isQuiet) => {
  const quietHours = [{ days: ['Fri'], from: '22:00', to: '06:00', reasons: ['Drifted'] }];
  const [pace] = pacesOf({ quietHours, timeZone: 'Europe/Berlin' });
  expect(pace.quietAt(Date.parse(time), 'Drifted')).toBe(
    isQuiet ? '22:00 to 06:00 Europe/Berlin' : undefined,
  );
  expect(pace.quietAt(Date.parse(time), 'Empty')).toBeUndefined();
});

test.each([
  [{ timeZone: 'Europe/Nowhere' }, /timeZone.*not an IANA time zone/],
  [{ quietHours: [{ from: '9am', to: '17:00' }] }, /quietHours\[0\]\.from.*not a time of day/],
  [{ quietHours: [{ from: '09:00', to: '09:00' }] }, /quietHours\[0\]\.to.*a whole day/],
  [{ minNodeAge: 'soon' }, /minNodeAge/],
])('refuses %j', (disruptionPace, message) => {
  expect(problemsOf({ disruptionPace }).join()).toMatch(message);
});
