// The page of `banister report`, in Chromium.
import { readFileSync, writeFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { afterAll, afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { packagePath } from '../../cli/package-files.js';
import { reportHtml } from '../../cli/report/layout/html.js';
import { fullReport } from '../../cli/report/layout/testing/reports.js';
import { groupNode, replicas } from '../../cli/report/testing/dumps.js';
import { banister } from '../../cli/testing/banister.js';
import { launchChromium } from '../../scripts/chromium.js';
import { Workspace } from '../support/index.js';

const LAPTOP = { width: 1280, height: 720 };
const PHONE = { width: 360, height: 640 };
/** A4, less its margins. */
const PAPER = { width: 718, height: 1047 };
const SCRIPT = '<script>alert(1)</script>';
const TAGS = `"'></text></svg></td></pre>${SCRIPT}<img src="http://127.0.0.1:9/" onerror="alert(2)">`;

const workspace = new Workspace();
let browser: Browser;
/** Requests for anything but the page, dialogs, errors, and what the content policy refused. */
let incidents: string[] = [];

async function pageOfDump(dump: string): Promise<string> {
  const { code, stdout, stderr } = await banister(['report', '-o', 'html', '-'], { stdin: dump });
  if (code !== 0) throw new Error(stderr);
  return stdout;
}

beforeAll(async () => {
  const node = groupNode(SCRIPT, { labels: { 'eks.amazonaws.com/nodegroup': TAGS } });
  const items = [node, ...replicas(TAGS, [SCRIPT], { labels: { app: 'web', team: SCRIPT } })];
  const pages = {
    example: await pageOfDump(readFileSync(packagePath('docs', 'example-cluster.yaml'), 'utf8')),
    large: reportHtml(fullReport({ nodes: 2000, workloads: 2000, teams: 60 })),
    'tags-in-dump': await pageOfDump(JSON.stringify({ apiVersion: 'v1', kind: 'List', items })),
    'tags-everywhere': reportHtml(fullReport({ text: (plain) => TAGS + plain })),
  };
  for (const [name, html] of Object.entries(pages)) writeFileSync(workspace.path(`${name}.html`), html);
  browser = await launchChromium();
});

afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()));
  const seen = incidents;
  incidents = [];
  expect(seen).toEqual([]);
});

afterAll(async () => {
  await browser?.close();
  await workspace.close();
});

async function open(name: string, options: BrowserContextOptions = {}): Promise<Page> {
  const url = pathToFileURL(workspace.path(`${name}.html`)).href;
  const page = await browser.newPage({ viewport: LAPTOP, ...options });
  page.setDefaultTimeout(120_000);
  page.on('request', (request) => request.url() !== url && incidents.push(request.url()));
  page.on('console', (message) => incidents.push(message.text()));
  page.on('pageerror', (error) => incidents.push(error.message));
  page.on('dialog', (dialog) => {
    incidents.push(`dialog ${dialog.message()}`);
    void dialog.dismiss();
  });
  await page.goto(url);
  return page;
}

const tableIn = (page: Page, title: string) => page.locator(`table[aria-label="${title}"]`);
const columnOf = (page: Page, title: string, column: number) =>
  tableIn(page, title).locator(`tbody td:nth-child(${column})`).allTextContents();
const sortBy = (page: Page, title: string, heading: string) =>
  tableIn(page, title).locator('th button', { hasText: heading }).click();
const overflowOf = (page: Page) =>
  page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth);

/** The ratio of WCAG, between two colours as `rgb(r, g, b)`. */
function contrast(...colours: string[]): number {
  const [dark, light] = colours.map(luminance).sort((a, b) => a - b);
  return (light + 0.05) / (dark + 0.05);
}

function luminance(colour: string): number {
  const linear = (part: number) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
  const [red, green, blue] = colour.match(/\d+/g).map((part) => linear(Number(part) / 255));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

describe.each([
  ['example', 12],
  ['large', 2001],
])('the %s report', (name, nodes) => {
  test.each([LAPTOP, PHONE])(
    'has the bill, the saving and the risk on a first screen of %j',
    async (viewport) => {
      const page = await open(name, { viewport });
      const cards = page.locator('.headline');
      expect(await cards.allInnerTexts()).toEqual([
        expect.stringMatching(/^BILL\s+\$[\d,]+ a month/),
        expect.stringMatching(/^POSSIBLE SAVING\s+\$[\d,]+ a month/),
        expect.stringMatching(/^WORST RISK\s+\d+ workloads would go down/),
      ]);
      const { y, height } = await cards.last().boundingBox();
      expect(y + height).toBeLessThanOrEqual(viewport.height);
    },
  );

  test('has its charts and tables with JavaScript off', async () => {
    const page = await open(name, { javaScriptEnabled: false });
    expect(await page.locator('button').count()).toBe(0);
    expect(await page.locator('.chart svg:visible').count()).toBe(3);
    expect(await tableIn(page, 'Nodes').locator('tbody tr').count()).toBe(nodes);
    const workloads = tableIn(page, 'Workloads');
    expect(await workloads.isVisible()).toBe(false);
    await page.locator('summary', { hasText: /^Workloads/ }).click();
    expect(await workloads.isVisible()).toBe(true);
  });

  test('sorts figures by value and names by letter, both ways', async () => {
    const page = await open(name);
    const fullness = async () => (await columnOf(page, 'Nodes', 9)).map((text) => parseInt(text));
    const rising = (await fullness()).sort((a, b) => a - b);
    await sortBy(page, 'Nodes', 'Full');
    expect(await fullness()).toEqual(rising.toReversed());
    await sortBy(page, 'Nodes', 'Full');
    expect(await fullness()).toEqual(rising);

    const teams = await columnOf(page, 'Teams', 1);
    await sortBy(page, 'Teams', 'Team');
    const { compare } = new Intl.Collator('en', { numeric: true });
    expect(await columnOf(page, 'Teams', 1)).toEqual(teams.toSorted(compare));
  });

  test('prints in light colours, within the paper, with details unfolded and long tables cut', async () => {
    const page = await open(name, { viewport: PAPER, colorScheme: 'dark' });
    await page.emulateMedia({ media: 'print' });
    expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe(
      'rgb(255, 255, 255)',
    );
    expect(await overflowOf(page)).toBe(0);
    expect(await tableIn(page, 'Workloads').evaluate((table) => table.checkVisibility())).toBe(true);
    expect(await tableIn(page, 'Nodes').locator('tbody tr:visible').count()).toBe(Math.min(nodes, 40));
    expect(await page.locator('#nodes .rest:visible').allTextContents()).toEqual(
      nodes > 40 ? ['And 1,961 more rows: the HTML file has all.'] : [],
    );
  });
});

test('a node with no price is sorted last, both ways', async () => {
  const page = await open('tags-everywhere');
  for (const order of ['descending', 'ascending']) {
    await sortBy(page, 'Nodes', 'Idle');
    expect(await tableIn(page, 'Nodes').locator(`th[aria-sort=${order}]`).textContent()).toBe('Idle');
    expect((await columnOf(page, 'Nodes', 11)).at(-1)).toBe('unknown');
  }
});

test.each(['example', 'large', 'tags-everywhere'])('%s does not scroll sideways on a phone', async (name) => {
  const page = await open(name, { viewport: PHONE });
  await page
    .locator('details.table')
    .evaluateAll((all) => all.forEach((one) => one.setAttribute('open', '')));
  expect(await overflowOf(page)).toBe(0);
});

test.each(['light', 'dark'] as const)('text has enough contrast in a %s theme', async (colorScheme) => {
  const page = await open('example', { colorScheme });
  const card = await page
    .locator('.card')
    .first()
    .evaluate((one) => getComputedStyle(one).backgroundColor);
  expect(luminance(card) > 0.5).toBe(colorScheme === 'light');
  const colours = await page
    .locator('.headline :is(h2, p, strong), svg text, td, a')
    .evaluateAll((all) => all.map((one) => getComputedStyle(one)[one.tagName === 'text' ? 'fill' : 'color']));
  expect(Math.min(...colours.map((colour) => contrast(colour, card)))).toBeGreaterThan(4.5);
});

// The content policy is off, so that it cannot hide a failure to escape.
describe('tags stay text', () => {
  const expectNoElement = async (page: Page) => {
    expect(await page.locator('script').count()).toBe(1);
    expect(await page.locator('img, [onerror]').count()).toBe(0);
  };

  test("in a dump's names and labels", async () => {
    const page = await open('tags-in-dump', { bypassCSP: true });
    await expectNoElement(page);
    expect(await columnOf(page, 'Teams', 1)).toEqual([SCRIPT, '(idle)']);
    expect(await columnOf(page, 'Workloads', 1)).toEqual([`shop/${TAGS}`]);
    expect(await columnOf(page, 'Nodes', 1)).toEqual([SCRIPT]);
    expect(await columnOf(page, 'Nodes', 2)).toEqual([TAGS]);
    expect(await page.locator('svg text:visible').allTextContents()).toContain(SCRIPT);
  });

  test('in every string of a report', async () => {
    const page = await open('tags-everywhere', { bypassCSP: true });
    await expectNoElement(page);
    expect(await page.locator('.gaps li').last().textContent()).toBe(`${TAGS}2 pods are Pending.`);
    expect(await page.locator('.chart').first().getAttribute('aria-label')).toContain(`${TAGS}team-0: $`);
  });
});
