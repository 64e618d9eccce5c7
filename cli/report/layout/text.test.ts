import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import stringWidth from 'string-width';
import { oddText, UNPRINTABLE } from './testing/odd-text.js';
import { EMPTY_REPORT, fullReport } from './testing/reports.js';
import { reportText } from './text.js';

const unwrapped = (text) => text.replaceAll('\n  ', ' ');

const reports = fc
  .record({
    nodes: fc.constantFrom(1, 10, 2000),
    workloads: fc.integer({ min: 1, max: 60 }),
    teams: fc.integer({ min: 1, max: 20 }),
    odd: fc.oneof(fc.constant(''), oddText),
    warnings: fc.array(oddText, { maxLength: 7 }),
  })
  .map(({ odd, warnings, ...shape }) => ({
    ...fullReport({ ...shape, text: (plain) => odd + plain + odd }),
    warnings,
  }));

test('a small cluster', () => {
  expect(reportText({ ...fullReport(), unreadable: [], warnings: [] })).toMatchInlineSnapshot(`
   "Bill: $7,300.00 a month for 10 nodes, not counting 1 unpriced. $2,920.00 (40%)
     is idle: no pod requests it.
   Possible saving: $3,650.00 a month (50%) by repacking, clearing blockers,
     right-sizing and spot. With arm64 images, $730.00 more.

   TEAM      A MONTH       LEVER                     SAVES BILL AFTER
   team-0  $1,540.27 21%   Repack                $1,460.00  $5,840.00
   team-1  $1,139.33 16%   Clear blockers          $730.00  $5,110.00
   team-2    $920.82 13%   Right-size              $730.00  $4,380.00
   team-3    $779.58 11%   Use spot                $730.00  $3,650.00
                           arm64 (needs images)    $730.00  $2,920.00

   Worst risk: 3 workloads would go down on the loss of zone us-east-1a:
     space-0/service-0, space-0/service-4, space-0/service-8.
   Guardrails: 3 findings in 1 team (3 would be refused), under baseline.
   Right-sizing: 3 containers sized (1 under-requested), from 3 days to 7 days of
     history in the last 7 days. 1 container skipped.
   NodePool assumed (in full with -o markdown): category c/m/r, generation > 4.
   Warning: 1 node unpriced, and in no sum: metal-1.

   Compute only, 730 hours a month. Prices are those of us-east-1.
   Use -o html, -o markdown or -o json for the rest, and for what this assumes.
   "
  `);
});

test('any report fits 80 columns and 24 rows with the prompt, and holds only text', () => {
  fc.assert(
    fc.property(reports, (report) => {
      const text = reportText(report);
      const lines = text.split('\n');
      expect(lines.length).toBeLessThanOrEqual(24);
      expect(lines.filter((line) => stringWidth(line) > 80)).toEqual([]);
      expect(text).not.toMatch(UNPRINTABLE);
      expect(text).not.toMatch(/^\s*::|##\[/m);
      expect(text).toMatch(
        /^Bill: \$[^]*^Possible saving: \$[^]*^Worst risk: \d[^]*^Warning: 1 node unpriced/m,
      );
    }),
  );
});

test('a control character in a name is spelled out', () => {
  expect(reportText(fullReport({ text: (plain) => `\u001B${plain}` }))).toMatch(/^\\u001bteam-0 +\$/m);
});

test('it names unpriced nodes, unreadable kinds, warnings and the source of its prices', () => {
  const text = unwrapped(reportText(fullReport()));
  expect(text).toContain('for 10 nodes, not counting 1 unpriced');
  expect(text).toContain('Warning: 1 node unpriced, and in no sum: metal-1.');
  expect(text).toContain('Warning: May not list 1 kind: HorizontalPodAutoscaler.');
  expect(text).toContain('Warning: 2 pods are Pending.');
  expect(text).toContain('Prices are those of us-east-1.');
});

test('warnings that have no room are counted', () => {
  const text = reportText({ ...fullReport(), warnings: ['A.', 'B.', 'C.', 'D.'] });
  expect(text).toContain('Warning: A.\nAnd 3 more warnings: -o markdown has all.\n');
});

test('an empty cluster has no figure', () => {
  const text = reportText(EMPTY_REPORT);
  expect(text).toMatch(/^Bill: No node was found\.\n/);
  expect(text).not.toMatch(/\$|NaN|undefined/);
});
