import { defineRule, type Violation } from '../engine/rule.js';
import { object } from '../engine/schema.js';
import { providerOfClass } from '../providers/index.js';

const schema = object(
  'An EC2NodeClass must pin its AMI, or each new release replaces every node untested. An alias with a version, an ID, an exact name, your own tags and your own SSM parameter all pin it. Windows aliases cannot be pinned, and pass.',
  {},
);

export const nodeClassAMI = defineRule({
  schema,
  prepare: (written) => written,

  checkNodeClass: (nodeClass): Violation[] =>
    providerOfClass(nodeClass)?.nodeClass.unpinnedImages?.(nodeClass) ?? [],
});
