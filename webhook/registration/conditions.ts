// The CEL that the API server runs to decide whether to call, and so whether an outage of Banister blocks a request.
import type { CompiledRule } from '../../policies/engine/compile.js';
import { KUBELET_USER_PREFIX, KUBERNETES_USERS } from '../../policies/engine/requesters.js';

const USERNAME = 'request.userInfo.username';

export const FROM_KUBERNETES = `(${USERNAME} in ${JSON.stringify(KUBERNETES_USERS)} || ${USERNAME}.startsWith("${KUBELET_USER_PREFIX}"))`;

export const NOT_BEING_DELETED = 'oldObject == null || !has(oldObject.metadata.deletionTimestamp)';

/** Labels, annotations and finalizers must stay editable during an outage. */
const KEEPS_SPEC =
  '(oldObject != null && has(object.spec) && has(oldObject.spec) && object.spec == oldObject.spec)';

/** Keeps the expression far below the API server's limits on length and cost. */
const MAX_SCOPE_LENGTH = 16_000;

/** True for a request that one of these Enforce rules might deny. It may be wider than they are, never narrower. */
export function mayBeDenied(rules: CompiledRule[], isNamespaced: boolean): string {
  const scopes = [...new Set(rules.map((rule) => scopeOf(rule, isNamespaced)))];
  const anyScope = scopes.join(' || ');
  const isNarrow = !scopes.includes('') && anyScope.length <= MAX_SCOPE_LENGTH;
  return `!${FROM_KUBERNETES} && !${KEEPS_SPEC}${isNarrow ? ` && (${anyScope})` : ''}`;
}

function scopeOf({ matches, trustedOperators }: CompiledRule, isNamespaced: boolean): string {
  const terms: string[] = [];
  for (const { namespaces = [], excludeNamespaces = [] } of isNamespaced ? matches : []) {
    if (namespaces.length > 0 && !namespaces.includes('*'))
      terms.push(matchesAny('request.namespace', namespaces));
    if (excludeNamespaces.length > 0) terms.push(`!${matchesAny('request.namespace', excludeNamespaces)}`);
  }
  const trusted = trustedOperators.map(
    ({ serviceAccount }) => `system:serviceaccount:${serviceAccount.replace('/', ':')}`,
  );
  if (trusted.length > 0) terms.push(`!${matchesAny(USERNAME, trusted)}`);
  return terms.join(' && ');
}

function matchesAny(field: string, globs: string[]): string {
  return `${field}.matches(r"^(${globs.map(toRegex).join('|')})$")`;
}

/** Anything unusual becomes its code point, so that a policy's text can never be read as CEL or as a regex. */
function toRegex(glob: string): string {
  return glob.replace(/[^\w:-]/gu, (character) => {
    if (character === '*') return '.*';
    return character === '?' ? '.' : `\\x{${character.codePointAt(0)?.toString(16)}}`;
  });
}
