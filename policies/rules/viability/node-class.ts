// References to a node class that lead nowhere.
import { type Facts, UNKNOWN } from '../../engine/facts.js';
import { NODE_CLASS } from '../../engine/kinds.js';
import type { Violation } from '../../engine/rule.js';
import type { NodePool } from '../../model/karpenter.js';
import { nameOf } from '../../model/objects.js';
import { isEc2Pool } from '../../model/pools.js';
import { didYouMean, listSome, quote } from '../../model/wording.js';

const PATH = 'spec.template.spec.nodeClassRef';

export function classFaults(pool: NodePool, facts: Facts): Violation[] {
  return isEc2Pool(pool) ? nameFaults(pool, facts) : kindFaults(pool);
}

/** A reference that is half right is a slip, not another provider's class. */
function kindFaults(pool: NodePool): Violation[] {
  const { group, kind } = pool.spec.template.spec.nodeClassRef;
  if (group !== NODE_CLASS.group && kind !== NODE_CLASS.kind) return [];
  const field = kind === NODE_CLASS.kind ? 'group' : 'kind';
  const message = `no provider has a ${quote(kind)} in the group ${quote(group)}`;
  return [{ path: `${PATH}.${field}`, message, fix: `Set it to ${quote(NODE_CLASS[field])}.` }];
}

/** A file often has a pool before its class, so the webhook only warns. Files with no class say nothing of them. */
function nameFaults(pool: NodePool, facts: Facts): Violation[] {
  const { name } = pool.spec.template.spec.nodeClassRef;
  if (facts.get('EC2NodeClass', name) !== UNKNOWN) return [];
  const classes = facts.list('EC2NodeClass');
  if (classes === UNKNOWN) return [];
  const names = classes.map(nameOf);
  const orOther = names.length > 0 ? `, or name one that exists (${listSome(names.map(quote))})` : '';
  return [
    {
      path: `${PATH}.name`,
      key: `class ${name}`,
      treat: 'warnInCluster',
      message: `there is no EC2NodeClass ${quote(name)}, so the pool launches nothing`,
      fix: didYouMean(name, names) ?? `Create it${orOther}.`,
    },
  ];
}
