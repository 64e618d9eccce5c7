import { defineRule, type Violation } from '../engine/rule.js';
import { object } from '../engine/schema.js';
import type { AmiSelectorTerm } from '../model/karpenter.js';
import { quote } from '../model/wording.js';

const schema = object(
  'An EC2NodeClass must pin its AMI, or each new release replaces every node untested. An alias with a version, an ID, an exact name, your own tags and your own SSM parameter all pin it. Windows aliases cannot be pinned, and pass.',
  {},
);

export const nodeClassAMI = defineRule({
  schema,
  prepare: (written) => written,

  checkNodeClass: ({ spec }): Violation[] =>
    (spec.amiSelectorTerms ?? []).flatMap((term, index) => {
      const floating = floatingField(term);
      if (!floating) return [];
      const { field, fix } = floating;
      return {
        path: `spec.amiSelectorTerms[${index}].${field}`,
        key: `${field} ${term[field]}`,
        message: `${quote(term[field] ?? '')} follows the newest AMI, so each release drifts every node`,
        fix,
      };
    }),
});

function floatingField(
  term: AmiSelectorTerm,
): { field: 'alias' | 'name' | 'ssmParameter'; fix: string } | undefined {
  const { alias = '', name = '', ssmParameter = '', tags } = term;
  if (alias.endsWith('@latest') && !alias.startsWith('windows'))
    return { field: 'alias', fix: 'Replace "latest" with a version that you have tested.' };
  if (/[*?]/.test(name) && !tags) return { field: 'name', fix: "Give the AMI's whole name, or its ID." };
  if (/\/aws\/service\/.*(recommended|latest|current)/.test(ssmParameter))
    return { field: 'ssmParameter', fix: 'Name the parameter of one release.' };
  return undefined;
}
