import type { Verdict } from '../../policies/engine/judge.js';
import { formatDenial, formatWarnings } from '../../policies/engine/messages.js';
import type { Finding } from '../../policies/engine/rule.js';
import type { KubeObject } from '../../policies/model/kubernetes.js';
import { ALLOWED, type ReviewResponse } from '../wire/review.js';
import { fitWarnings, shorten } from '../wire/warnings.js';

const MAX_ANNOTATION_LENGTH = 2048;

export function denied(message: string): ReviewResponse {
  return { allowed: false, status: { code: 403, reason: 'Forbidden', message } };
}

export function allowedWith(warning: string): ReviewResponse {
  return { allowed: true, warnings: fitWarnings([warning]) };
}

export function responseTo(object: KubeObject, verdict: Verdict): ReviewResponse {
  const { allowed, findings, unknown, notices } = verdict;
  if (findings.length + unknown.length + notices.length === 0) return ALLOWED;
  const response: ReviewResponse = allowed ? { allowed } : denied(formatDenial(object, verdict));
  const warnings = formatWarnings(verdict);
  if (warnings.length > 0) response.warnings = fitWarnings(warnings);
  const excused = brokenByGlass(verdict);
  response.auditAnnotations = {
    ...(findings.length > 0 && { violations: listOf(findings) }),
    ...(unknown.length > 0 && { unknown: listOf(unknown) }),
    ...(excused.length > 0 && {
      'break-glass': annotationOf(excused.map(({ policy, rule }) => `${policy}/${rule}`)),
    }),
    ...(verdict.errors && { error: 'a rule failed' }),
  };
  return response;
}

/** What `breakGlass` let in. It is not used where another policy denies the request all the same. */
export function brokenByGlass({ allowed, findings }: Verdict): Finding[] {
  return allowed ? findings.filter(({ excuse }) => excuse === 'breakGlass') : [];
}

/** Names only: a message may quote the object, which the audit log's policy may have chosen to leave out. */
export function listOf(findings: Finding[]): string {
  return annotationOf(findings.map(({ policy, rule, action }) => `${policy}/${rule}=${action}`));
}

export function annotationOf(names: string[]): string {
  return shorten([...new Set(names)].join(','), MAX_ANNOTATION_LENGTH);
}

export function undecided(why: string): ReviewResponse {
  return { ...allowedWith(`Banister did not judge this request: ${why}.`), auditAnnotations: { error: why } };
}
