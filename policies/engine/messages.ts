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

/** Every violation that denies, by policy, each with its rule, its field and its fix. */
export function formatDenial(object: KubeObject, { findings }: Verdict): string {
  const denying = findings.filter(({ action }) => action === 'deny');
  const policies = [...new Set(denying.map(({ policy }) => policy))];
  const sections = policies.map((policy) => {
    const broken = denying.filter((finding) => finding.policy === policy);
    const rules = count(new Set(broken.map(({ rule }) => rule)).size, 'rule');
    const lines = broken.map((finding) => {
      const fault = `  ${formatFinding({ ...finding, fix: undefined })}`;
      return finding.fix ? `${fault}\n    ${oneLine(finding.fix)}` : fault;
    });
    return [
      `${object.kind} ${quote(nameOf(object))} breaks ${rules} of policy ${quote(policy)}:`,
      ...lines,
    ].join('\n');
  });
  return sections.join('\n');
}

/** What kubectl shows beside the verdict, one line each. */
export function formatWarnings({ findings, unknown, notices }: Verdict): string[] {
  const undecided = unknown.map((finding) => ({ ...finding, message: `not judged: ${finding.message}` }));
  return [...findings, ...undecided, ...notices].filter(({ action }) => action === 'warn').map(formatFinding);
}
