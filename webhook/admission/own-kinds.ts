import { isDeepStrictEqual } from 'node:util';
import { compileException, compilePolicy } from '../../policies/engine/compile.js';
import { oneLine } from '../../policies/engine/messages.js';
import { formatProblems } from '../../policies/engine/problems.js';
import type { Request } from '../../policies/engine/rule.js';
import type { KubeObject } from '../../policies/model/kubernetes.js';
import { nameOf } from '../../policies/model/objects.js';
import { quote } from '../../policies/model/wording.js';
import { ALLOWED, type ReviewResponse } from '../wire/review.js';
import { allowedWith, denied } from './responses.js';

/** Refuses an invalid GuardrailPolicy or GuardrailException. One that is stored already can still be labelled and deleted. */
export function validateOwnKind({ object, oldObject }: Request, now: number): ReviewResponse {
  if (oldObject && isDeepStrictEqual(contentOf(object), contentOf(oldObject))) return ALLOWED;
  const isException = object.kind === 'GuardrailException';
  const { problems } = isException ? compileException(object) : compilePolicy(object);
  const subject = `${object.kind} ${quote(nameOf(object))}`;
  if (problems.length > 0)
    return denied([`${subject} is invalid:`, ...formatProblems(problems).map(oneLine)].join('\n  '));
  const hasExpired = isException && (compileException(object).exception?.expiresAt ?? Infinity) <= now;
  return hasExpired ? allowedWith(`${subject} has expired, and lifts nothing.`) : ALLOWED;
}

function contentOf(object: KubeObject): object {
  return { ...object, metadata: undefined, status: undefined };
}
