// The parameters that every gate shares: who may pass.
import { type Facts, UNKNOWN, type Unknown } from '../engine/facts.js';
import { selectsNamespace } from '../engine/match.js';
import type { Violation } from '../engine/rule.js';
import { globs, labelSelector } from '../engine/schema.js';
import { matchesAnyGlob } from '../model/glob.js';
import type { LabelSelector } from '../model/kubernetes.js';
import { listSome, quote } from '../model/wording.js';

export const ALLOWED_NAMESPACE_FIELDS = {
  allowedNamespaces: globs('The namespaces that are let through.'),
  allowedNamespaceSelector: labelSelector('Namespaces with these labels are let through too.'),
};

export interface AllowedNamespaces {
  allowedNamespaces?: string[];
  allowedNamespaceSelector?: LabelSelector;
}

export function isAllowedNamespace(name: string, params: AllowedNamespaces, facts: Facts): boolean | Unknown {
  if (matchesAnyGlob(params.allowedNamespaces, name)) return true;
  return params.allowedNamespaceSelector
    ? selectsNamespace(params.allowedNamespaceSelector, name, facts)
    : false;
}

/** Drops the violations in an allowed namespace, and marks them unknown where its labels could not be had. */
export function unlessAllowed(
  violations: Violation[],
  name: string,
  params: AllowedNamespaces,
  facts: Facts,
): Violation[] {
  const isAllowed = violations.length === 0 || isAllowedNamespace(name, params, facts);
  if (isAllowed !== UNKNOWN) return isAllowed ? [] : violations;
  const doubt = `its labels decide, but namespace ${quote(name)} was not found`;
  return violations.map((violation) => ({
    ...violation,
    message: `${violation.message}; ${doubt}`,
    unknown: true,
  }));
}

/** Ends a fix: `, or use one of the namespaces batch-*.` */
export function orMoveToAllowed({
  allowedNamespaces = [],
  allowedNamespaceSelector,
}: AllowedNamespaces): string {
  if (allowedNamespaces.length > 0)
    return `, or use an allowed namespace (${listSome(allowedNamespaces, 5)}).`;
  return allowedNamespaceSelector ? ', or use a namespace that allowedNamespaceSelector selects.' : '.';
}
