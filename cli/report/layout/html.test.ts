// What needs a browser is in e2e/slow/report-page.test.ts.
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { reportHtml } from './html.js';
import { oddText, UNPRINTABLE } from './testing/odd-text.js';
import { EMPTY_REPORT, fullReport } from './testing/reports.js';

/** The tags, with the names of their attributes. Charts number their classes, and mark text that has spaces. */
const tagsOf = (html) =>
  html.match(/<[^>]*>/g).map((tag) => tag.replace(/="[^"]*"| xml:space="preserve"|\d/g, ''));

test("users' text makes no tag and no attribute, in the page or in its charts", () => {
  const shape = { nodes: 2, workloads: 2, teams: 1 };
  const plain = tagsOf(reportHtml(fullReport(shape)));
  expect(plain).toContain('</svg>');
  fc.assert(
    fc.property(oddText, (odd) => {
      const html = reportHtml(fullReport({ ...shape, text: (text) => odd + text + odd }));
      expect(html).not.toMatch(UNPRINTABLE);
      expect(tagsOf(html)).toEqual(plain);
    }),
    { numRuns: 30 },
  );
});

test('it refers to nothing outside itself', () => {
  const html = reportHtml(fullReport({ nodes: 40 }));
  expect(html).toContain('content="default-src &#39;none&#39;;');
  expect(html.match(/\b(src|href)="[^#].*?"|url\([^#].*?\)|@import/g)).toBeNull();
});

test('unpriced nodes, unreadable kinds and warnings come before the charts, and all notes are given', () => {
  const html = reportHtml({ ...fullReport(), notes: ['One note.', 'Another.'] });
  const [top] = html.split('<figure');
  expect(top.match(/(?<=<li>).*?(?=<\/li>)/g)).toEqual([
    '1 node unpriced, and in no sum: metal-1.',
    'May not list 1 kind: HorizontalPodAutoscaler.',
    '2 pods are Pending.',
  ]);
  expect(html).toContain('it has no instance type');
  expect(html).toContain('<p>One note.</p><p>Another.</p>');
});

test('an empty cluster has no figure, chart or table', () => {
  const [, body] = reportHtml(EMPTY_REPORT).split('<body>');
  expect(body.match(/<strong>Unknown</g)).toHaveLength(3);
  expect(body).not.toMatch(/\$|NaN|undefined|<svg|<table|Warnings/);
});
