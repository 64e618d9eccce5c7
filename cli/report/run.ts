import { toJson } from '../check/json.js';
import { keepHeapSmall, progressLines } from '../long-work.js';
import { printResult } from '../output.js';
import { type BuildOptions, buildReport } from './build.js';
import { readReportInput } from './read.js';
import type { Report } from './report.js';

export interface ReportOptions extends BuildOptions {
  output: keyof typeof FORMATS;
}

/** Loaded on demand, since only the page needs the charting library. */
const FORMATS = {
  json: reportJson,
  text: async (report: Report): Promise<string> => (await import('./layout/text.js')).reportText(report),
  html: async (report: Report): Promise<string> => (await import('./layout/html.js')).reportHtml(report),
  markdown: async (report: Report): Promise<string> =>
    (await import('./layout/markdown.js')).reportMarkdown(report),
};

/** Without the noise of binary fractions, so that 3 × 0.768 reads as 2.304. */
function reportJson(report: Report): string {
  return toJson(report, (_, value) => (typeof value === 'number' ? Number(value.toFixed(12)) : value));
}

/** A report is no check, so it succeeds whatever it finds. */
export async function runReport(paths: string[], options: ReportOptions): Promise<void> {
  keepHeapSmall();
  const onProgress = progressLines();
  const input = await readReportInput(paths, options, onProgress);
  if ('problems' in input) return printResult('', false, input.problems);
  printResult(await FORMATS[options.output](await buildReport(input, options, onProgress)), false);
}
