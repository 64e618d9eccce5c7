import jsonPatch from 'fast-json-patch';
import { RecordedFacts, UNKNOWN } from '../../policies/engine/facts.js';
import { mutate, type Mutated } from '../../policies/engine/mutate.js';
import type { Request } from '../../policies/engine/rule.js';
import { ALLOWED, type ReviewResponse } from '../wire/review.js';
import { annotationOf } from './responses.js';
import type { AdmissionSources } from './fresh-facts.js';

/** Never denies. Throws where a rule did, for the caller to log and count. */
export function answerMutation(
  request: Request,
  { world, facts, lookups }: AdmissionSources,
): ReviewResponse | Promise<ReviewResponse> {
  const current = world();
  const recorded = new RecordedFacts(current.facts);
  const mutated = mutate(request, { ...current, facts: recorded });
  const { namespace } = request.object.metadata;
  // A pod can come within milliseconds of its namespace, whose labels may decide what it gets.
  const isNew = namespace !== undefined && facts.get('Namespace', namespace) === UNKNOWN;
  const missing = isNew ? recorded.queries().filter(({ kind }) => kind === 'Namespace') : [];
  if (missing.length === 0) return patchFor(request, mutated);
  return lookups
    .refresh(facts, missing)
    .then((fresh) => patchFor(request, mutate(request, { ...current, facts: fresh })));
}

function patchFor(request: Request, { object, changes, error }: Mutated): ReviewResponse {
  if (error) throw new Error('a rule could not mutate the object', { cause: error });
  if (changes.length === 0) return ALLOWED;
  return {
    allowed: true,
    patchType: 'JSONPatch',
    patch: Buffer.from(JSON.stringify(jsonPatch.compare(request.object, object))).toString('base64'),
    auditAnnotations: { mutations: annotationOf(changes.map(({ policy, rule }) => `${policy}/${rule}`)) },
  };
}
