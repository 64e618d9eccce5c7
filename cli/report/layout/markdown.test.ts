import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { parsers } from 'prettier/plugins/markdown';
import { reportMarkdown } from './markdown.js';
import { oddText, UNPRINTABLE } from './testing/odd-text.js';
import { EMPTY_REPORT, fullReport } from './testing/reports.js';

const descendants = (node) => [node, ...(node.children ?? []).flatMap(descendants)];

/** Everything that a parser finds but text. */
async function structureOf(markdown) {
  return descendants(await parsers.markdown.parse(markdown, {}))
    .filter(({ type }) => type !== 'text' && type !== 'inlineCode')
    .map(({ type, value }) => (type === 'html' ? value : type));
}

test('the headlines and all warnings come before the first section', () => {
  expect(reportMarkdown(fullReport()).split('\n## ')[0]).toMatchInlineSnapshot(`
   "# Cluster report

   - **Bill:** \\$7,300.00 a month for 10 nodes, not counting 1 unpriced. \\$2,920.00 (40%) is idle: no pod requests it.
   - **Possible saving:** \\$3,650.00 a month (50%) by repacking, clearing blockers, right-sizing and spot. With arm64 images, \\$730.00 more.
   - **Worst risk:** 3 workloads would go down on the loss of zone us-east-1a: space-0/service-0, space-0/service-4, space-0/service-8.

   **Warnings**

   - 1 node unpriced, and in no sum: metal-1.
   - May not list 1 kind: HorizontalPodAutoscaler.
   - 2 pods are Pending.
   "
  `);
});

test('it gives why a node is unpriced, the notes and the assumed pool', () => {
  const report = { ...fullReport(), notes: ['One note.', 'Another.'] };
  const markdown = reportMarkdown(report);
  expect(markdown).toContain('| metal-1 | it has no instance type |');
  expect(markdown).toMatch(/^\| metal-1 \| general .* \| unknown \| unknown \|$/m);
  expect(markdown).toContain('\n\nOne note.\n\nAnother.\n\n');
  expect(markdown).toContain(`\`\`\`yaml\n${report.assumedNodePools}\`\`\`\n`);
});

test("users' text makes no link, tag, cell or block", async () => {
  const shape = { nodes: 2, workloads: 2, teams: 1 };
  const plain = await structureOf(reportMarkdown(fullReport(shape)));
  expect(plain).toContain('tableCell');
  await fc.assert(
    fc.asyncProperty(oddText, async (odd) => {
      const markdown = reportMarkdown(fullReport({ ...shape, text: (text) => odd + text + odd }));
      expect(markdown).not.toMatch(UNPRINTABLE);
      expect(await structureOf(markdown)).toEqual(plain);
    }),
    { numRuns: 40 },
  );
});

test('2,000 nodes fit in a comment on GitHub, the most idle first, with a count of the rest', () => {
  const markdown = reportMarkdown(fullReport({ nodes: 2000, workloads: 5000, teams: 60 }));
  expect(markdown.length).toBeLessThan(65_536);
  expect(markdown).toMatch(/\| unknown \|\n\| ip-10-0-1998-17\.ec2\.internal .* 22% /);
  expect(markdown).toContain('And 1,986 more rows: `-o html` has all.');
});

test('an empty cluster has no figure and no table', () => {
  const markdown = reportMarkdown(EMPTY_REPORT);
  expect(markdown).toContain('- **Bill:** No node was found.\n');
  expect(markdown).not.toMatch(/[$|]|NaN|undefined|Warnings/);
});
