// What Kubernetes' CEL has and this one lacks. The type checker would call these mistakes of the author's.
import type { ASTNode } from '@marcbachmann/cel-js';

const COMPREHENSIONS = /^(all|exists|exists_one|existsOne)$/;
const TRANSFORMS = /^transform(List|Map|MapEntry)$/;

/** By the functions and namespaces that lead into each. */
const LIBRARIES: [RegExp, string][] = [
  [/^(url|isURL)$/, 'URL functions'],
  [/^(ip|isIP|cidr|isCIDR)$/, 'IP address and CIDR functions'],
  [/^format$/, 'format functions'],
  [/^(semver|isSemver)$/, 'semantic version functions'],
  [/^(sort|sortBy|distinct|flatten|slice|reverse|lists)$/, 'extended list functions'],
  [/^(optMap|optFlatMap)$/, 'macros on optional values'],
  [/^authorizer$/, 'authorizer checks'],
  [/^(params|variables)$/, 'policy parameters and variables'],
];

/** Asked only of an expression that is not valid, since a comprehension's variable may have any name. */
export function whyUnavailable(nodes: ASTNode[]): string | undefined {
  const bound = new Set(nodes.map(variableBoundBy));
  for (const node of nodes) {
    const name = node.op === 'id' ? node.args : node.op === 'call' || node.op === 'rcall' ? node.args[0] : '';
    if (node.op === 'id' && bound.has(name)) continue;
    const hasTwoVariables =
      node.op === 'rcall' &&
      (TRANSFORMS.test(name) || (COMPREHENSIONS.test(name) && node.args[2].length === 3));
    const feature = hasTwoVariables
      ? 'comprehensions with two variables'
      : LIBRARIES.find(([names]) => names.test(name))?.[1];
    const instead = hasTwoVariables ? '. Use one, as in m.all(k, m[k] != "")' : '';
    if (feature) return `uses "${name}", but Kubernetes' ${feature} are not available in Banister${instead}`;
  }
  return undefined;
}

function variableBoundBy(node: ASTNode): string | undefined {
  const [first, ...rest] = node.op === 'rcall' ? node.args[2] : [];
  return first?.op === 'id' && rest.length > 0 ? first.args : undefined;
}
