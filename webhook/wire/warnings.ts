import { shorten } from '../../policies/engine/messages.js';

export { shorten };

/** Past 4,096 characters in all, the API server cuts every warning short and drops the last ones. */
const TOTAL_LENGTH = 3900;
const SHORT_LENGTH = 256;
const SUMMARY_LENGTH = 80;

/** Makes warnings that the API server passes on whole: one line each, and few enough. */
export function fitWarnings(warnings: string[]): string[] {
  const lines = [...new Set(warnings.map(oneLine))];
  if (lines.reduce((total, line) => total + line.length, 0) <= TOTAL_LENGTH) return lines;
  const kept: string[] = [];
  let room = TOTAL_LENGTH - SUMMARY_LENGTH;
  for (const line of firstOfEachRuleFirst(lines).map((whole) => shorten(whole, SHORT_LENGTH))) {
    room -= line.length;
    if (room < 0)
      return [...kept, `and ${lines.length - kept.length} more warnings; "banister check" lists them all`];
    kept.push(line);
  }
  return kept;
}

/** A warning with a control character in it is dropped. */
function oneLine(text: string): string {
  return text.replace(/\p{Cc}[\p{Cc} ]*/gu, ' ');
}

/** A rule that many containers break must not crowd the other rules out. */
function firstOfEachRuleFirst(lines: string[]): string[] {
  const firsts = new Map<string, string>();
  for (const line of lines) {
    const rule = line.slice(0, line.indexOf(']') + 1);
    if (!firsts.has(rule)) firsts.set(rule, line);
  }
  return [...new Set([...firsts.values(), ...lines])];
}
