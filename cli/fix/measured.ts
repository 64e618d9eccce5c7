// Proposes the requests of a saved report. It never edits a limit: usage does not say what one should be.
import { groupBy } from '../../policies/model/collections.js';
import type { Container, LimitRange, LimitRangeItem, PodSpec } from '../../policies/model/kubernetes.js';
import { keyOf, own, valueAt } from '../../policies/model/objects.js';
import { containersOf } from '../../policies/model/pods.js';
import { formatAmount, MiB, parseAmount } from '../../policies/model/resources.js';
import type { Manifest } from '../input/index.js';
import { autoscalersIn, type UtilizationTarget } from '../report/rightsizing/autoscalers.js';
import {
  hasPodResources,
  isGuaranteed,
  limitOf,
  requestOf,
  type Resource,
  RESOURCES,
} from '../report/rightsizing/resources.js';
import { type Proposal, STARTING_VALUE, whyNot } from './proposals.js';
import { savedKey, type SavedReport, type SavedRequests } from './saved-report.js';

/** Stands where the account names a rule. */
const SOURCE = 'requests-from';
/** A request this close to the measured one is not worth a rollout. */
const TOLERANCE = 0.1;

const POD_SPEC_PATHS = new Map([
  ['Pod', 'spec'],
  ['CronJob', 'spec.jobTemplate.spec.template.spec'],
]);

interface Match {
  object: Manifest;
  spec: PodSpec;
  container: Container;
  /** Of the container, from the object's root. */
  path: string;
  entry: SavedRequests;
}

export function matchesIn(objects: readonly Manifest[], saved: SavedReport): Match[] {
  return objects.flatMap((object) => {
    const specPath = POD_SPEC_PATHS.get(object.kind) ?? 'spec.template.spec';
    const spec = valueAt(object, specPath) as PodSpec | undefined;
    // A custom resource may have anything there.
    const lists: unknown[] = [spec?.containers, spec?.initContainers ?? []];
    if (!spec || !lists.every((it) => Array.isArray(it) && it.every(Boolean))) return [];
    return containersOf(spec).flatMap(({ container, path }) => {
      const entry =
        saved.get(savedKey(keyOf(object), container.name, object.kind)) ??
        saved.get(savedKey(keyOf(object), container.name));
      return entry ? { object, spec, container, path: path.replace('spec', specPath), entry } : [];
    });
  });
}

/** Puts measured requests in the place of the rules' proposals for the same fields. `known` has the facts too. */
export function withMeasured(
  byRules: Proposal[],
  objects: readonly Manifest[],
  known: readonly Manifest[],
  saved: SavedReport,
): Proposal[] {
  const { targets } = autoscalersIn(known);
  const ranges = groupBy(
    known.filter(({ kind }) => kind === 'LimitRange') as LimitRange[],
    ({ metadata }) => metadata.namespace,
  );
  const rivals = groupBy(byRules, ({ object }) => object);
  const replaced = new Set<Proposal>();
  const measured = matchesIn(objects, saved).flatMap((match) => {
    const { object } = match;
    const bounds = (ranges.get(object.metadata.namespace) ?? [])
      .flatMap(({ spec }) => spec?.limits ?? [])
      .filter(({ type }) => type === 'Container');
    return RESOURCES.flatMap((resource) => {
      const proposal = propose(match, resource, bounds, targets.get(`${object.kind} ${keyOf(object)}`) ?? []);
      if (!proposal) return [];
      const same =
        rivals.get(object)?.filter(({ edits }) => edits[0]?.path === proposal.edits[0]?.path) ?? [];
      for (const it of same) replaced.add(it);
      return { ...proposal, finding: same.find(({ finding }) => finding)?.finding };
    });
  });
  return [...measured, ...byRules.filter((it) => !replaced.has(it))];
}

function propose(
  match: Match,
  resource: Resource,
  bounds: LimitRangeItem[],
  targets: UtilizationTarget[],
): Proposal | undefined {
  const { object, container, entry } = match;
  const least = bounds.map(({ min }) => parseAmount(resource, own(min, resource)));
  const wanted = Math.max(amountIn(entry, resource) ?? 0, ...least);
  const present = requestOf(container, resource);
  if (present !== undefined) {
    if (Math.abs(wanted - present) <= TOLERANCE * wanted) return undefined;
    if (resource === 'memory' && entry.wasOomKilled && wanted < present) return undefined;
  }
  const value = resource === 'cpu' ? `${wanted}m` : `${Math.ceil(wanted / MiB)}Mi`;
  const path = `${match.path}.resources.requests.${resource}`;
  const edits = [{ op: 'set' as const, path, value, outdates: STARTING_VALUE }];
  const refusal =
    whyNot(object, edits) ??
    whyInvalid(match, resource, wanted, bounds) ??
    (present ? whyKept(match, resource, wanted, present, targets) : undefined);
  return { object, rule: SOURCE, type: 'request', edits, refusal };
}

/** Why Kubernetes would refuse the pod. */
function whyInvalid(
  { spec, container }: Match,
  resource: Resource,
  wanted: number,
  bounds: LimitRangeItem[],
): string | undefined {
  if (hasPodResources(spec)) return 'its resources are set for the whole pod';
  const written = limitOf(container, resource);
  const byRange = bounds.map((it) => own(it.default, resource) ?? own(it.max, resource)).find(Boolean);
  const limit = written ?? parseAmount(resource, byRange);
  if (limit === 0) return undefined;
  const its = `its limit of ${formatAmount(resource, limit)}${written ? '' : ' from a LimitRange'}`;
  if (wanted > limit) return `that is above ${its}, so raise both`;
  const ratios = bounds.map((it) => Number(valueAt(it, `maxLimitRequestRatio.${resource}`)));
  return ratios.some((ratio) => limit > wanted * ratio)
    ? `a LimitRange allows no request so far below ${its}`
    : undefined;
}

/** Why a request that is set should not change by itself. */
function whyKept(
  { spec, container, entry }: Match,
  resource: Resource,
  wanted: number,
  present: number,
  targets: UtilizationTarget[],
): string | undefined {
  const isFlagged = entry.hpaResources?.includes(resource) ?? true;
  const hpa =
    targets.find((it) => it.resource === resource && (it.container ?? container.name) === container.name)
      ?.hpa ?? (isFlagged ? entry.movesHpa : undefined);
  if (hpa) return `the target of HorizontalPodAutoscaler ${hpa} is a share of this request, so change both`;
  if (isGuaranteed(spec)) return 'its pods would leave the QoS class Guaranteed, so change the limit with it';
  const then = entry.requested && amountIn(entry.requested, resource);
  // A report rounds memory to a tenth of a MiB.
  const wasRaised = then !== undefined && present > then + (resource === 'memory' ? MiB : 0);
  if (wasRaised && wanted < present)
    return 'it is higher here than in the report, so it may have been raised since';
  return undefined;
}

/** In millicores or bytes. */
function amountIn(
  { cpu, memoryMiB }: { cpu?: number; memoryMiB?: number },
  resource: Resource,
): number | undefined {
  if (resource === 'cpu') return cpu === undefined ? undefined : Math.round(cpu * 1000);
  return memoryMiB === undefined ? undefined : Math.ceil(memoryMiB) * MiB;
}
