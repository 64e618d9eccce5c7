import type { KubeObject } from '../model/kubernetes.js';
import { nameOf } from '../model/objects.js';
import { count, quote } from '../model/wording.js';
import type { Verdict } from './judge.js';
import type { Finding } from './rule.js';

/** What is wrong, and the fix. */
export function explanationOf({ message, fix }: Finding): string {
  return fix ? `${message}. ${fix}` : `${message}.`;
}

/** One line: `[rule] path: what is wrong. The fix.` */
export function formatFinding(finding: Finding): string {
  return oneLine(`[${finding.rule}] ${finding.path ? `${finding.path}: ` : ''}${explanationOf(finding)}`);
}

/** Users' text may hold line breaks or terminal escapes, and the API server drops a warning that does. */
export function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029]+/gu, ' ');
}

/** kubectl prints a denial whole, and controllers copy it into events and statuses. */
const DENIAL_LENGTH = 8000;
const LINE_LENGTH = 2000;

/** The violations that deny, by policy, each with its rule, its field and its fix. Those that do not fit are counted. */
export function formatDenial(object: KubeObject, { findings }: Verdict): string {
  const denying = findings.filter(({ action }) => action === 'deny');
  const shown = entriesThatFit(denying);
  const policies = [...new Set(denying.map(({ policy }) => policy))];
  const sections = policies.map((policy) => {
    const broken = denying.filter((finding) => finding.policy === policy);
    const rules = count(new Set(broken.map(({ rule }) => rule)).size, 'rule');
    return [
      `${object.kind} ${quote(nameOf(object))} breaks ${rules} of policy ${quote(policy)}:`,
      ...broken.flatMap((finding) => shown.get(finding) ?? []),
      ...summaryOf(broken.filter((finding) => !shown.has(finding))),
    ].join('\n');
  });
  return sections.join('\n');
}

/** Each rule's first violation comes before any rule's second. */
function entriesThatFit(findings: Finding[]): Map<Finding, string> {
  const isFirst = ({ policy, rule }: Finding, index: number): boolean =>
    findings[index - 1]?.rule !== rule || findings[index - 1]?.policy !== policy;
  const entries = new Map<Finding, string>();
  let room = DENIAL_LENGTH;
  for (const finding of findings.filter(isFirst).concat(findings)) {
    if (entries.has(finding)) continue;
    const fault = `  ${shorten(formatFinding({ ...finding, fix: undefined }), LINE_LENGTH)}`;
    const entry = finding.fix ? `${fault}\n    ${shorten(oneLine(finding.fix), LINE_LENGTH)}` : fault;
    room -= entry.length + 1;
    if (room < 0) break;
    entries.set(finding, entry);
  }
  return entries;
}

function summaryOf(omitted: Finding[]): string[] {
  if (omitted.length === 0) return [];
  const byRule = new Map<string, number>();
  for (const { rule } of omitted) byRule.set(rule, (byRule.get(rule) ?? 0) + 1);
  const counts = [...byRule].map(([rule, amount]) => `${amount} of [${rule}]`).join(', ');
  return [`  and ${omitted.length} more: ${counts}. "banister check" lists them all.`];
}

export function shorten(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 3).replace(/\p{Surrogate}$/u, '')}...`;
}

/** What kubectl shows beside the verdict, one line each. */
export function formatWarnings({ findings, unknown, notices }: Verdict): string[] {
  const undecided = unknown.map((finding) => ({ ...finding, message: `not judged: ${finding.message}` }));
  return [...findings, ...undecided, ...notices].filter(({ action }) => action === 'warn').map(formatFinding);
}
