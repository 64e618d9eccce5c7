import { createHash } from 'node:crypto';
import { API_VERSION, type ExceptionSpec } from '../../policies/engine/policy-schema.js';
import { toYaml } from '../yaml.js';
import { byNamespace, byRule, type FindingGroup, groupFindings, refusals } from './groups.js';
import type { AuditFinding } from './audit-cluster.js';

const MAX_STEM_LENGTH = 54;

/** One exception for each rule, namespace and kind, that names only the objects that the rule would refuse today. */
export function draftExceptions(findings: AuditFinding[], expiresAt: Date): string {
  const groups = groupFindings(
    refusals(findings),
    (each) => `${byRule(each)} ${byNamespace(each)} ${each.object.kind}`,
  );
  const drafts = groups.map((group) => `---\n${toYaml(draft(group, expiresAt))}`);
  return `# Drafts: give each its real reason, and delete those that you will fix instead.\n${drafts.join('')}`;
}

function draft(group: FindingGroup, expiresAt: Date): object {
  const [{ object, finding }] = group;
  const { namespace } = object.metadata;
  // The next pod of an operator gets a new name with the same prefix.
  const names = group.map(({ object: { metadata } }) =>
    metadata.generateName ? `${metadata.generateName}*` : (metadata.name ?? ''),
  );
  const match = {
    ...(namespace && { namespaces: [namespace] }),
    kinds: [object.kind],
    names: [...new Set(names)].sort(),
  };
  const spec: ExceptionSpec = {
    policy: finding.policy,
    rules: [finding.rule],
    match,
    reason: 'Ran before the rule was enforced.',
    expiresAt: expiresAt.toISOString().replace(/\.\d+Z$/, 'Z'),
  };
  const name = nameFor(`${finding.rule}-${namespace ?? object.kind}`, [finding.policy, finding.rule, match]);
  return { apiVersion: API_VERSION, kind: 'GuardrailException', metadata: { name }, spec };
}

/** The hash keeps a later draft, for other objects, from replacing an earlier one. */
function nameFor(stem: string, identity: unknown): string {
  const hash = createHash('sha256').update(JSON.stringify(identity)).digest('hex').slice(0, 8);
  return `${stem
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, MAX_STEM_LENGTH)}-${hash}`;
}
