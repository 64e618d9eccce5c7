import { defineRule, type Violation, type Workload } from '../engine/rule.js';
import { duration, globs, object } from '../engine/schema.js';
import { formatDuration, parseDuration, SECOND } from '../model/duration.js';
import { matchesAnyGlob } from '../model/glob.js';
import { ANNOTATION } from '../model/labels.js';
import { fieldPath, nameOf, own, valueAt } from '../model/objects.js';
import { quote } from '../model/wording.js';
import {
  ALLOWED_NAMESPACE_FIELDS,
  type AllowedNamespaces,
  orMoveToAllowed,
  unlessAllowed,
} from './allowed-namespaces.js';

const schema = object(
  'Who may set `karpenter.sh/do-not-disrupt`, and for how long: one such pod keeps its node from being consolidated or patched. With only `maxDuration`, every namespace may. With no parameters, none may.',
  {
    optional: {
      ...ALLOWED_NAMESPACE_FIELDS,
      maxDuration: duration(
        'The longest protection, in allowed namespaces too. `"true"` has no end, unless `activeDeadlineSeconds` ends the pod or its Job.',
      ),
      allowedNodePools: globs('The pools that may put the annotation on all their nodes.'),
    },
  },
);

interface Params extends AllowedNamespaces {
  isOpenToAll: boolean;
  maxDuration: number;
  allowedNodePools?: string[];
}

export const doNotDisrupt = defineRule({
  schema,
  sideDoors: ['podUpdate'],

  prepare({ maxDuration, ...who }): Params {
    const isOpenToAll = maxDuration !== undefined && !who.allowedNamespaces && !who.allowedNamespaceSelector;
    return { ...who, isOpenToAll, maxDuration: parseDuration(maxDuration) ?? Infinity };
  },

  checkWorkload(workload, params, { facts }): Violation[] {
    const { pod, podPath, namespace } = workload;
    const value = own(pod.metadata.annotations, ANNOTATION.doNotDisrupt);
    if (value === undefined || value === 'false') return [];
    const path = fieldPath(`${podPath}metadata.annotations`, ANNOTATION.doNotDisrupt);
    const asked = protectionOf(value);
    if (asked === undefined) {
      const fix = 'Write "true" or a duration such as 4h, or remove it.';
      return [{ path, key: 'value', message: `${quote(value)} protects nothing`, fix }];
    }
    const message = `namespace ${quote(namespace)} may not set it`;
    const misplaced = { path, key: 'who', message, fix: `Remove it${orMoveToAllowed(params)}` };
    return [
      ...(params.isOpenToAll ? [] : unlessAllowed([misplaced], namespace, params, facts)),
      ...tooLong(path, Math.min(asked, deadlineOf(workload)), params.maxDuration),
    ];
  },

  checkNodePool(pool, { allowedNodePools }): Violation[] {
    const value = own(pool.spec.template.metadata?.annotations, ANNOTATION.doNotDisrupt);
    if (value !== 'true' || matchesAnyGlob(allowedNodePools, nameOf(pool))) return [];
    const path = fieldPath('spec.template.metadata.annotations', ANNOTATION.doNotDisrupt);
    const message = 'keeps every node of the pool from being consolidated or replaced after drift';
    return [{ path, message, fix: 'Remove it, and use disruption budgets.' }];
  },
});

function protectionOf(value: string): number | undefined {
  if (value === 'true') return Infinity;
  const length = parseDuration(value);
  return length && length < Infinity ? length : undefined;
}

/** A Job's deadline sits beside its template. */
function deadlineOf({ object, kind, pod, podPath }: Workload): number {
  const isJob = kind === 'Job' || kind === 'CronJob';
  const ofJob = isJob ? valueAt(object, podPath.replace(/template\.$/, 'activeDeadlineSeconds')) : undefined;
  return (
    SECOND *
    Math.min(pod.spec.activeDeadlineSeconds ?? Infinity, typeof ofJob === 'number' ? ofJob : Infinity)
  );
}

function tooLong(path: string, length: number, most: number): Violation[] {
  if (length <= most) return [];
  const asked = length < Infinity ? `for ${formatDuration(length)}` : 'without end';
  const message = `protects the pod ${asked}, longer than ${formatDuration(most)}`;
  const fix = `Write a duration of ${formatDuration(most)} or less, or give a Job activeDeadlineSeconds.`;
  return [{ path, key: 'length', magnitude: length, message, fix }];
}
