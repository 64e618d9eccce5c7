// Decides what to mend, from what the rules found. It knows objects, and nothing of files.
import type { FieldEdit, Mend, MissingRequest } from '../../policies/engine/mend.js';
import type { Finding } from '../../policies/engine/rule.js';
import type { Container, Pod } from '../../policies/model/kubernetes.js';
import { fieldPath, keyOf, nameOf, own, valueAt } from '../../policies/model/objects.js';
import { containersOf } from '../../policies/model/pods.js';
import { parseQuantity } from '../../policies/model/quantity.js';
import { quote } from '../../policies/model/wording.js';
import { describeObject, type Judged } from '../check/report.js';
import type { Manifest } from '../input/index.js';
import { pathOf } from '../input/problem.js';
import { stepsOf, valueAtSteps } from './edits.js';

export interface Proposal {
  object: Manifest;
  rule: string;
  type: Mend['type'];
  /** Absent where a mutation hides the fault. */
  finding?: Finding;
  edits: FieldEdit[];
  /** A PDB to add beside the object, in its namespace. */
  budget?: Manifest;
  /** Why it cannot be done. */
  refusal?: string;
}

export const STARTING_VALUE = 'starting value: measure and adjust';

const MAX_NAME_STEM = 220;

/** `known` has the facts too. */
export function proposalsFor(results: Judged[], known: Manifest[]): Proposal[] {
  const budgets = new BudgetNames(known);
  const proposals: Proposal[] = [];
  const uncovered: [Proposal, Extract<Mend, { type: 'budget' }>][] = [];
  for (const judged of results) {
    const { object, findings } = judged;
    const mends = [...mutatedRequests(judged), ...findings.map((finding) => ({ finding, ...finding }))];
    // A policy's default goes before another rule's starting value.
    const isStart = ({ mend }: { mend?: Mend }): number =>
      Number(mend?.type === 'request' && mend.isStartingValue);
    for (const { rule, mend, finding } of mends.sort((a, b) => isStart(a) - isStart(b))) {
      if (!mend) continue;
      const edits = mend.type === 'request' ? [requestEdit(object, mend)] : 'edits' in mend ? mend.edits : [];
      const proposal = { object, rule, type: mend.type, finding, edits, refusal: whyNot(object, edits) };
      proposals.push(proposal);
      if (mend.type === 'budget') uncovered.push([proposal, mend]);
    }
  }
  // A broad selector goes first: its PDB also covers a canary whose selector has one label more.
  for (const [proposal, mend] of uncovered.sort(([, a], [, b]) => b.covers.length - a.covers.length))
    budgets.give(proposal, mend);
  return proposals;
}

function requestFor({ amount, isStartingValue }: MissingRequest): { amount: string; comment?: string } {
  return { amount, comment: isStartingValue ? STARTING_VALUE : undefined };
}

function requestEdit(object: Manifest, missing: MissingRequest): FieldEdit {
  const { amount, comment } = requestFor(missing);
  const { resources } = valueAtSteps(object, stepsOf(missing.container)) as Container;
  const limit = own(resources?.limits, missing.resource);
  const isAbove = limit != null && (parseQuantity(amount) ?? 0n) > (parseQuantity(limit) ?? 0n);
  const path = fieldPath(`${missing.container}.resources.requests`, missing.resource);
  return { op: 'set', path, value: isAbove ? limit : amount, comment };
}

/** Under Enforce, a policy's defaults leave no finding. The file should say what its pods get all the same. */
function mutatedRequests({ mutation, notices }: Judged): { rule: string; mend: Mend; finding?: Finding }[] {
  const rule = mutation?.changes.find(({ type }) => type === 'podRequests')?.rule;
  if (!mutation || rule === undefined) return [];
  const podPath = notices[0]?.path.slice(0, -'spec'.length) ?? '';
  return containersOf((mutation.after as Pod).spec).flatMap(({ container, path }) => {
    const before = (valueAtSteps(mutation.before, stepsOf(path)) as Container).resources?.requests;
    return Object.entries(container.resources?.requests ?? {})
      .filter(([resource]) => own(before, resource) == null)
      .map(([resource, amount]) => ({
        rule,
        mend: {
          type: 'request',
          container: podPath + path,
          resource,
          amount: String(amount),
          isStartingValue: false,
        },
      }));
  });
}

export function whyNot(object: Manifest, edits: FieldEdit[]): string | undefined {
  // What is written into a patch overrides its base.
  const containers = valueAt(object, 'spec.template.spec.containers');
  const lacksSelector = object.apiVersion === 'apps/v1' && !valueAt(object, 'spec.selector');
  if (lacksSelector || (Array.isArray(containers) && containers.some((it) => !valueAt(it, 'image'))))
    return 'it lacks a selector or an image, so it may be a patch of another manifest';
  const taken = edits.flatMap(renamedPath).find((path) => valueAtSteps(object, stepsOf(path)) !== undefined);
  return taken && `${taken} is there already, so one of the two values must go`;
}

export function renamedPath(edit: FieldEdit): string[] {
  return edit.op === 'rename' ? [pathOf([...stepsOf(edit.path).slice(0, -1), edit.to])] : [];
}

/** Gives each new PDB a free name, and no pod two PDBs. */
class BudgetNames {
  private readonly taken: Set<string>;
  /** By workload. Two files may each hold the same one, such as for two clusters, and then each needs the PDB. */
  private readonly given = new Map<string, string>();
  private readonly coveredBy = new Map<string, string>();

  constructor(known: Manifest[]) {
    this.taken = new Set(known.filter(({ kind }) => kind === 'PodDisruptionBudget').map(keyOf));
  }

  give(proposal: Proposal, { selector, covers }: Extract<Mend, { type: 'budget' }>): void {
    const { object } = proposal;
    const { namespace } = object.metadata;
    const owner = describeObject(object);
    const pods = covers.map((title) => `${namespace} ${title}`);
    const rival = pods.map((it) => this.coveredBy.get(it)).find((it) => it !== undefined && it !== owner);
    if (rival) proposal.refusal ??= `some of its pods would also be under the budget for ${rival}`;
    if (!object.metadata.name) proposal.refusal ??= `it has only the generateName ${quote(nameOf(object))}`;
    const name = this.given.get(owner) ?? this.freeName(object);
    const spec = { maxUnavailable: 1, selector };
    proposal.budget = {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { name, namespace },
      spec,
    } as Manifest;
    if (proposal.refusal) return;
    this.given.set(owner, name);
    this.taken.add(keyOf(proposal.budget));
    for (const it of pods) this.coveredBy.set(it, owner);
  }

  private freeName(object: Manifest): string {
    const stem = `${nameOf(object)
      .slice(0, MAX_NAME_STEM)
      .replace(/[.-]+$/, '')}-${object.kind.toLowerCase()}`;
    let name = nameOf(object);
    for (let turn = 1; this.taken.has(`${object.metadata.namespace}/${name}`); turn++)
      name = turn === 1 ? stem : `${stem}-${turn}`;
    return name;
  }
}
