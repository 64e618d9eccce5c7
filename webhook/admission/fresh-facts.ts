// Judges from the watch caches, and reads from the API server where a cache may be behind.
import { isDeepStrictEqual } from 'node:util';
import { factKindOf } from '../../policies/engine/fact-kinds.js';
import { type FactKind, type FactQuery, RecordedFacts, UNKNOWN } from '../../policies/engine/facts.js';
import { judge, type Verdict } from '../../policies/engine/judge.js';
import type { World } from '../../policies/engine/policy-set.js';
import { POOL_FACTS } from '../../policies/engine/reach.js';
import { SCALING_FACTS } from '../../policies/engine/replicas.js';
import { isOfRollout } from '../../policies/engine/requesters.js';
import type { ActiveRule, Finding, Request } from '../../policies/engine/rule.js';
import { valueAt } from '../../policies/model/objects.js';
import type { ClusterFacts } from '../facts/cluster-facts.js';
import type { Lookups, RefreshOptions } from '../facts/lookups.js';
import { earlierRun, rolloutTemplate } from './precedents.js';

export interface AdmissionSources {
  world: () => World;
  facts: Pick<
    ClusterFacts,
    'get' | 'list' | 'liveMarket' | 'isWatching' | 'mayLag' | 'lagsFor' | 'expectChange'
  >;
  lookups: Pick<Lookups, 'object' | 'list' | 'refresh'>;
}

/** Written rarely, and often just before the objects whose verdicts they decide. */
const AWAITED_KINDS = new Set<unknown>(['PodDisruptionBudget', ...POOL_FACTS]);

/** Judges from the caches, and asks the API server only where an object made a moment ago could change the verdict. */
export function judgeWithFreshFacts(request: Request, sources: AdmissionSources): Verdict | Promise<Verdict> {
  const world = sources.world();
  const recorded = new RecordedFacts(world.facts);
  const verdict = judge(request, { ...world, facts: recorded });
  const stale = possiblyStale({ request, world, verdict, recorded }, sources.facts);
  const mayBeExcused = !verdict.allowed && mayHavePrecedent(verdict, request, world);
  if (stale.length === 0 && !mayBeExcused) return verdict;
  // Nearly every PDB is good, and is looked at again only in case of a race.
  const isGoodPdb = isPdb(request) && verdict.allowed && verdict.unknown.length === 0;
  return judgeAfresh(request, world, { stale, mayList: !isGoodPdb }, sources.lookups);
}

async function judgeAfresh(
  request: Request,
  cached: World,
  { stale, ...options }: RefreshOptions & { stale: FactQuery[] },
  lookups: AdmissionSources['lookups'],
): Promise<Verdict> {
  const world =
    stale.length > 0 ? { ...cached, facts: await lookups.refresh(cached.facts, stale, options) } : cached;
  const verdict = judge(request, world);
  if (verdict.allowed || !mayHavePrecedent(verdict, request, world)) return verdict;
  const precedent = await (isOfRollout(request)
    ? rolloutTemplate(request, lookups)
    : earlierRun(request, lookups, world.now));
  return precedent ? judge({ ...request, precedent }, world) : verdict;
}

function mayHavePrecedent({ findings }: Verdict, request: Request, world: World): boolean {
  if (isOfRollout(request)) return true;
  const denials = findings.filter(({ action }) => action === 'deny');
  return (
    request.operation === 'UPDATE' && rulesOf(denials, request, world).some((rule) => rule.rollbackWindow)
  );
}

function rulesOf(findings: Finding[], { object }: Request, { policies, facts }: World): ActiveRule[] {
  return policies
    .judging(object, facts)
    .filter(({ policy, name }) => findings.some((it) => it.policy === policy && it.rule === name));
}

export function noteAdmitted({ object, dryRun }: Request, facts: AdmissionSources['facts']): void {
  const kind = !dryRun && AWAITED_KINDS.has(object.kind) && factKindOf(object);
  if (kind) facts.expectChange(kind, object);
}

interface CachedVerdict {
  request: Request;
  world: World;
  verdict: Verdict;
  recorded: RecordedFacts;
}

/** The facts that the verdict read, and that may be out of date in a way that matters. */
function possiblyStale(
  { request, world, verdict, recorded }: CachedVerdict,
  facts: AdmissionSources['facts'],
): FactQuery[] {
  // Of a PDB and its workload, the one that comes second is denied, so a PDB must see the first.
  const isNewBudget = isPdb(request) && changesSpec(request);
  if (verdict.allowed && verdict.unknown.length === 0 && !isNewBudget && !facts.mayLag) return [];
  const decisive = decisiveKinds(verdict, request, world);
  // The usual denial of a pod rests on the pod alone, which has had its LimitRange applied.
  const isSettledPod = request.object.kind === 'Pod' && verdict.unknown.length === 0 && !facts.mayLag;
  if (isSettledPod && !decisive.has('PodDisruptionBudget')) return [];
  return recorded.queries().filter(({ kind, name, namespace }) => {
    if (!facts.isWatching(kind)) return false;
    if (facts.lagsFor(kind, namespace)) return true;
    // Overlays do not pass the webhook, and one may stand just before the denied object in its file.
    if (kind === 'NodeOverlay')
      return !verdict.allowed && request.object.kind !== 'Pod' && decisive.has(kind);
    if (name !== undefined) return decisive.has(kind) && facts.get(kind, name) === UNKNOWN;
    // A pool's verdict may rest on every namespace, which is too many to read.
    if (request.object.kind === 'NodePool') return false;
    return namespace !== undefined && (isNewBudget || decisive.has(kind));
  });
}

function isPdb({ object }: Request): boolean {
  return object.kind === 'PodDisruptionBudget';
}

/** An update that leaves the spec alone has no new fault, whatever the facts are. */
function changesSpec({ object, oldObject }: Request): boolean {
  return !oldObject || !isDeepStrictEqual(valueAt(object, 'spec'), valueAt(oldObject, 'spec'));
}

/** The kinds of fact behind the rules that deny, or that could not decide. */
function decisiveKinds({ findings, unknown }: Verdict, request: Request, world: World): Set<FactKind> {
  const open = [...findings.filter(({ action }) => action === 'deny'), ...unknown];
  const kinds = rulesOf(open, request, world).flatMap(({ coverage }) =>
    coverage.facts.filter((kind) => !SCALING_FACTS.includes(kind) || coverage.sideDoors.includes('scale')),
  );
  return new Set(kinds);
}
