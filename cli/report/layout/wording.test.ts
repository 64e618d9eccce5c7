import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { sum } from '../../../policies/model/collections.js';
import { percent, roughlyMonthly } from './figures.js';
import { EMPTY_REPORT, fullReport, savingsOf } from './testing/reports.js';
import {
  assumedPoolGist,
  billHeadline,
  dearestTeams,
  describeRightsizing,
  headlineText,
  riskHeadline,
  savingHeadline,
} from './wording.js';

const REPORT = fullReport();

describe('the saving on a bill of $7,300', () => {
  test.each([
    [{ repack: 8, spot: 5 }, '$3,650.00 a month (50%) by repacking and spot.'],
    [
      { repack: 8, unblock: 8, arm64: 7 },
      '$1,460.00 a month (20%) by repacking. With arm64 images, $730.00 more.',
    ],
    [{ repack: 8, rightsize: 9 }, '$730.00 a month (10%) by repacking, less what right-sizing adds.'],
    [{ repack: 10, rightsize: 11 }, 'The bill would rise by $730.00 a month, through right-sizing.'],
    [{ repack: 10, arm64: 10 }, 'No cheaper plan was found.'],
    [
      { repack: 10, arm64: 9 },
      "No cheaper plan was found for today's images. With arm64 images, $730.00 a month could be saved.",
    ],
    [{}, 'No plan could be priced.'],
  ])('with the prices %j', (prices, text) => {
    expect(headlineText(savingHeadline({ ...REPORT, savings: savingsOf(10, prices) }))).toBe(text);
  });
});

test('a cluster with no priced node is not free', () => {
  const report = { ...EMPTY_REPORT, nodes: REPORT.nodes.slice(0, 1), unpriced: REPORT.unpriced };
  expect(billHeadline(report)).toMatchObject({ verdict: 'Unknown', sentences: ['No node could be priced.'] });
});

test('there is no risk only where pods were seen', () => {
  const safe = { ...REPORT, exposure: REPORT.exposure.slice(1) };
  expect(riskHeadline(safe).verdict).toBe('None found');
  const nodes = safe.nodes.map((node) => ({ ...node, pods: 0 }));
  expect(riskHeadline({ ...safe, nodes }).verdict).toBe('Unknown');
});

test('the dearest teams and the others add up to all teams', () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 12 }), fc.integer({ min: 1, max: 12 }), (teams, most) => {
      const shown = dearestTeams(fullReport({ teams }), most);
      expect(shown).toHaveLength(Math.min(teams, most));
      expect(sum(shown, ({ pricePerHour }) => pricePerHour)).toBeCloseTo(6, 9);
    }),
  );
});

test('right-sizing says how much history there was', () => {
  expect(describeRightsizing(REPORT)).toBe(
    '3 containers sized (1 under-requested), from 3 days to 7 days of history in the last 7 days. 1 container skipped.',
  );
  expect(describeRightsizing({ ...REPORT, rightsizing: [] })).toMatch(/^Nothing is recommended/);
  expect(describeRightsizing(EMPTY_REPORT)).toContain('--prometheus');
});

test('the assumed pool is summed up by its requirements', () => {
  expect(assumedPoolGist(REPORT.assumedNodePools)).toBe('category c/m/r, generation > 4');
});

test('a small figure does not read as nothing', () => {
  expect([0, -1e-12, 0.0005, 2].map(roughlyMonthly)).toEqual(['$0', '$0', '$0.37', '$1,460']);
  expect([percent(0.002), percent(0), percent(1, 0)]).toEqual(['<1%', '0%', '0%']);
});
