import { isDeepStrictEqual } from 'node:util';
import { sleep } from '../../kube/index.js';
import { compileException, compilePolicy } from '../../policies/engine/compile.js';
import { oneLine } from '../../policies/engine/messages.js';
import { formatProblems } from '../../policies/engine/problems.js';
import type { Request } from '../../policies/engine/rule.js';
import { SECOND } from '../../policies/model/duration.js';
import type { KubeObject } from '../../policies/model/kubernetes.js';
import { nameOf } from '../../policies/model/objects.js';
import { quote } from '../../policies/model/wording.js';
import { ALLOWED, type ReviewResponse } from '../wire/review.js';
import { allowedWith, denied } from './responses.js';

const TIMER_SLACK_MS = 5;

/** Refuses an invalid GuardrailPolicy or GuardrailException. One that is stored already can still be labelled and deleted. */
export function validateOwnKind(
  { object, oldObject, dryRun }: Request,
  now: number,
): ReviewResponse | Promise<ReviewResponse> {
  if (oldObject && isDeepStrictEqual(contentOf(object), contentOf(oldObject))) return ALLOWED;
  const isException = object.kind === 'GuardrailException';
  const { problems } = isException ? compileException(object) : compilePolicy(object);
  const subject = `${object.kind} ${quote(nameOf(object))}`;
  if (problems.length > 0)
    return denied([`${subject} is invalid:`, ...formatProblems(problems).map(oneLine)].join('\n  '));
  if (!isException)
    return !dryRun && startsTellingAges(object) ? untilNextSecond().then(() => ALLOWED) : ALLOWED;
  const hasExpired = (compileException(object).exception?.expiresAt ?? Infinity) <= now;
  return hasExpired ? allowedWith(`${subject} has expired, and lifts nothing.`) : ALLOWED;
}

function startsTellingAges(policy: KubeObject): boolean {
  return (compilePolicy(policy).policy?.rules ?? []).some(
    ({ mode, enforcedSince, definition, params }) =>
      mode === 'Enforce' && !enforcedSince && definition.sparesOlderWorkloads?.(params),
  );
}

/**
 * Objects are dated in whole seconds. A policy that is stored as a second begins shares its `enforcedSince`
 * with no workload that came before it.
 */
function untilNextSecond(): Promise<void> {
  return sleep(SECOND - (Date.now() % SECOND) + TIMER_SLACK_MS);
}

function contentOf(object: KubeObject): object {
  return { ...object, metadata: undefined, status: undefined };
}
