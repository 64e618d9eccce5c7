// With `minValues`, a node may hold only as much as enough other instance types would hold too.
import { labelValuesOf } from '../../../policies/model/pool-fit.js';
import { bump } from '../collections.js';
import type { LaunchOption } from '../supply/launch-option.js';
import type { NodePoolLimits } from '../supply/limits.js';
import type { MinValuesRule } from '../supply/node-claim-template.js';
import { TrialNode } from './trial-node.js';

/** As in Karpenter, a NodeClaim lists no more than this. */
export const MAX_INSTANCE_TYPES = 60;
const SHARE_KEPT = 0.85;

export function minValuesOn(
  { template, capacityType }: LaunchOption,
  extra: readonly MinValuesRule[],
): MinValuesRule[] {
  return [...template.minValues, ...extra].filter(
    ({ capacityTypes }) => capacityTypes?.includes(capacityType) ?? true,
  );
}

/** Adds the cheapest options that meet the rules to those that the node requires. Says whether there are enough. */
export function requireMinValues(
  node: TrialNode,
  rules: readonly MinValuesRule[],
  limits: NodePoolLimits,
): boolean {
  const required: LaunchOption[] = [];
  let unmet = rules.map(({ key, least }) => ({ key, least, seen: new Set<string>() }));
  const choose = (option: LaunchOption): void => {
    required.push(option);
    for (const { key, seen } of unmet) for (const value of labelValuesOf(option, key)) seen.add(value);
    unmet = unmet.filter(({ least, seen }) => seen.size < least);
  };
  const addsValue = (option: LaunchOption): boolean =>
    unmet.some(({ key, seen }) => labelValuesOf(option, key).some((value) => !seen.has(value)));
  choose(node.option);
  for (const option of unmet.length > 0 ? node.alternatives() : []) {
    const isUsable = option.capacityType === node.option.capacityType && !limits.exceededBy(option);
    if (isUsable && addsValue(option)) choose(option);
    if (unmet.length === 0 || required.length === MAX_INSTANCE_TYPES) break;
  }
  if (unmet.length > 0) return false;
  [node.required, node.minValues] = [required, rules];
  return true;
}

/** Takes the last pods off a node until it meets the rules. `core` has the pods that must stay. */
export function trimToMinValues(
  full: TrialNode,
  core: TrialNode,
  all: readonly MinValuesRule[],
  limits: NodePoolLimits,
): TrialNode | undefined {
  const rules = all.filter((rule) => !rule.isSoft || requireMinValues(core, [rule], limits));
  if (!requireMinValues(core, rules, limits)) return undefined;
  let node: TrialNode | undefined = full;
  while (node && !requireMinValues(node, rules, limits)) node = withFewerPods(node, core);
  return node;
}

function withFewerPods(node: TrialNode, core: TrialNode): TrialNode | undefined {
  let kept = Math.floor((core.available.pods - node.available.pods) * SHARE_KEPT);
  const contents = new Map(core.contents);
  for (const [item, count] of node.contents) {
    const extra = Math.min(count - (core.contents.get(item) ?? 0), kept);
    kept -= extra;
    bump(contents, item, extra);
  }
  return TrialNode.of(node.option, contents);
}
