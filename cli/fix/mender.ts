// Mends an input in memory, round after round until a round changes nothing. So a second run has nothing to do.
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { valueAt } from '../../policies/model/objects.js';
import type { Report } from '../check/report.js';
import { Document } from '../input/documents.js';
import type { Input, InputObject, Manifest } from '../input/index.js';
import type { FileBytes } from './bytes.js';
import { copyOf, Unsafe } from './edits.js';
import { type Entry, type ManifestEdit, ManifestFile } from './manifest-file.js';
import { withMeasured } from './measured.js';
import { type Proposal, proposalsFor, renamedPath } from './proposals.js';
import type { SavedReport } from './saved-report.js';
import { harmless, type Judge, withProposals } from './trial.js';

export type Placed = Proposal & { file: string };

type FileEdit = ManifestEdit & { file: string };

/** One edit, and its proposal for each object that is made from the manifest. */
interface Agreed {
  change: FileEdit;
  proposals: [Proposal, ...Proposal[]];
}

export interface Mended {
  /** The report on the files as they are. */
  before: Report;
  objects: InputObject[];
  report: Report;
  done: Placed[];
  refused: Proposal[];
  /** Those that changed, by the name that the input gives them. */
  files: Map<string, FileBytes>;
}

/** One mend may uncover another, such as a misspelt key inside a misspelt key. None undoes another. */
const MAX_ROUNDS = 10;

const TEMPLATE = 'a template is never edited, so do this in the chart or its values';

export const fileOf = ({ source }: InputObject): string => (source.rendered?.original ?? source).file;

export function mendInput(input: Input, facts: Manifest[], judge: Judge, saved?: SavedReport): Mended {
  const before = judge(input.objects);
  const mended: Mended = {
    before,
    objects: input.objects,
    report: before,
    done: [],
    refused: [],
    files: new Map(),
  };
  const files = new Files(input, before);
  const hasBrokenBudget = input.malformed?.some(({ object }) => object.kind === 'PodDisruptionBudget');
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const { objects, report } = mended;
    const manifests = objects.map(({ object }) => object);
    const known = [...facts, ...manifests];
    const byRules = proposalsFor(report.results, known);
    const proposals = saved ? withMeasured(byRules, manifests, known, saved) : byRules;
    const changes = new Map<Proposal, FileEdit>();
    const inputs = new Map(objects.map((each) => [each.object, each]));
    const isFree = fieldClaims();
    for (const proposal of proposals) {
      const each = inputs.get(proposal.object);
      if (proposal.budget && hasBrokenBudget)
        proposal.refusal ??= 'a budget that could not be read may cover it';
      if (proposal.refusal || !each) continue;
      try {
        const change = files.changeFor(proposal, each);
        if (isFree(proposal)) changes.set(proposal, { ...change, file: fileOf(each) });
      } catch (error) {
        proposal.refusal = reasonOf(error);
      }
    }
    const safe = new Set(harmless([...changes.keys()], objects, report, judge));
    const accepted = files.agreed([...changes].filter(([proposal]) => safe.has(proposal)));
    mended.refused = proposals.filter(({ refusal }) => refusal);
    if (accepted.length === 0) break;

    const byFile = new Map<string, Agreed[]>();
    for (const it of accepted) if (!byFile.get(it.change.file)?.push(it)) byFile.set(it.change.file, [it]);
    const done = [...byFile].flatMap(([file, own]) => {
      const bytes = files.apply(file, own);
      if (bytes) mended.files.set(file, bytes);
      return bytes ? own : [];
    });
    mended.done = mended.done.concat(
      done.map(({ proposals: [first], change }) => ({ ...first, file: change.file })),
    );
    mended.objects = withProposals(
      objects,
      done.flatMap(({ proposals }) => proposals),
    ).map((it) => files.relocated(it, it.origin));
    mended.report = judge(mended.objects);
  }
  return mended;
}

/** Two rules may want one field. The first has it, and the next round shows whether the other still does. */
function fieldClaims(): (proposal: Proposal) => boolean {
  const claimed = new Map<Manifest, string[]>();
  const isWithin = (a: string, b: string): boolean =>
    a === b || a.startsWith(`${b}.`) || a.startsWith(`${b}[`);
  return ({ object, edits, budget }) => {
    const paths = budget ? ['a budget'] : edits.flatMap((edit) => [edit.path, ...renamedPath(edit)]);
    const earlier = claimed.get(object) ?? [];
    if (paths.some((path) => earlier.some((other) => isWithin(path, other) || isWithin(other, path))))
      return false;
    claimed.set(object, [...earlier, ...paths]);
    return true;
  };
}

export function reasonOf(error: unknown): string {
  if (error instanceof Unsafe) return error.message;
  const { code, syscall } = error as NodeJS.ErrnoException;
  if (!syscall) throw error;
  return ['EACCES', 'EPERM', 'EROFS'].includes(code ?? '')
    ? 'no permission to write the file'
    : `${syscall} failed with ${code}`;
}

/** The files of an input, each opened when a proposal first needs it. */
class Files {
  private readonly objectsIn = new Map<string, InputObject[]>();
  /** A string is the reason that a file is left alone. */
  private readonly opened = new Map<string, ManifestFile | string>();
  private readonly realPaths = new Set<string>();
  private readonly entries = new Map<Manifest, Entry>();
  /** How many objects are made from a manifest. A base has one for each overlay. */
  private readonly uses = new Map<Entry, number>();
  private readonly patched = new Set<Entry>();

  constructor(input: Input, { problems }: Report) {
    for (const each of input.objects)
      if (each.source.rendered?.by !== 'helm' && !this.objectsIn.get(fileOf(each))?.push(each))
        this.objectsIn.set(fileOf(each), [each]);
    for (const { file } of problems)
      this.opened.set(file, 'the file has an error, which must be mended first');
  }

  /** Throws `Unsafe`. */
  changeFor({ object, edits, budget }: Proposal, each: InputObject): ManifestEdit {
    const { rendered } = each.source;
    if (rendered?.by === 'helm') throw new Unsafe(TEMPLATE);
    if (rendered && !rendered.original) throw new Unsafe('the kustomization makes it, so do this in a patch');
    const file = this.open(fileOf(each));
    const entry = this.entries.get(object);
    if (!entry || this.patched.has(entry))
      throw new Unsafe('a kustomization changes it, so do this in a patch or in the base');
    const namespace = valueAt(entry.document.value, 'metadata.namespace');
    const metadata = { name: budget?.metadata.name, ...(namespace !== undefined && { namespace }) };
    const change = { entry, edits, sibling: budget && copyOf({ ...budget, metadata }) };
    file.check(change);
    return change;
  }

  /** A base is edited only where all of its overlays want the same edit. The other proposals are refused. */
  agreed(changes: [Proposal, FileEdit][]): Agreed[] {
    const byEntry = new Map<Entry, Map<string, Agreed>>();
    for (const [proposal, change] of changes) {
      const byEdit = byEntry.get(change.entry) ?? new Map<string, Agreed>();
      byEntry.set(change.entry, byEdit);
      const key = JSON.stringify([change.edits, change.sibling]);
      if (!byEdit.get(key)?.proposals.push(proposal)) byEdit.set(key, { change, proposals: [proposal] });
    }
    const all = [...byEntry.values()].flatMap((byEdit) => [...byEdit.values()]);
    const isAgreed = ({ change, proposals }: Agreed): boolean =>
      proposals.length === this.uses.get(change.entry);
    for (const proposal of all.filter((it) => !isAgreed(it)).flatMap(({ proposals }) => proposals))
      proposal.refusal = 'other overlays share its base and differ in this, so do it in a patch';
    return all.filter(isAgreed);
  }

  /** Gives nothing if the file has to be left alone. */
  apply(name: string, changes: Agreed[]): FileBytes | undefined {
    try {
      const file = this.open(name);
      const added = file.apply(changes.map(({ change }) => change));
      for (const { proposals, change } of changes) {
        const entry = change.sibling && added.get(change.sibling);
        if (!entry) continue;
        this.uses.set(entry, proposals.length);
        for (const { budget } of proposals) if (budget) this.entries.set(budget, entry);
      }
      return file.bytes;
    } catch (error) {
      this.opened.set(name, reasonOf(error));
      return undefined;
    }
  }

  /** With the lines that the object has in the edited file. */
  relocated({ object, source }: InputObject, origin: Manifest): InputObject {
    const entry = this.entries.get(origin);
    if (!entry) return { object, source };
    this.entries.set(object, entry);
    const { document } = entry;
    const rendered = source.rendered && { ...source.rendered, original: document };
    return {
      object,
      source: new Document(object, document.file, (steps) => document.lineOf(steps), rendered),
    };
  }

  private open(name: string): ManifestFile {
    const file = this.opened.get(name) ?? this.read(name);
    this.opened.set(name, file);
    if (typeof file === 'string') throw new Unsafe(file);
    return file;
  }

  private read(name: string): ManifestFile | string {
    try {
      const file = new ManifestFile(name);
      if (isTemplate(file.bytes.path)) return TEMPLATE;
      file.bytes.checkWritable();
      if (this.realPaths.has(file.bytes.path)) return 'the file is also read under another name';
      this.realPaths.add(file.bytes.path);
      for (const { object, source } of this.objectsIn.get(name) ?? []) {
        if (source.rendered && !source.rendered.original) continue;
        const entry = file.find(source.rendered?.original ?? source);
        this.uses.set(entry, (this.uses.get(entry) ?? 0) + 1);
        if (source.rendered && !isUntouched(entry.document.value, object)) this.patched.add(entry);
        this.entries.set(object, entry);
      }
      return file;
    } catch (error) {
      return reasonOf(error);
    }
  }
}

/** A template that is named by itself is not rendered, and may parse as a manifest. */
function isTemplate(path: string): boolean {
  const folder = dirname(path);
  if (folder === path) return false;
  return (basename(path) === 'templates' && existsSync(join(folder, 'Chart.yaml'))) || isTemplate(folder);
}

/** Whether a kustomization kept the name and the spec, but for images. An edit then means the same in both. */
function isUntouched(written: unknown, rendered: Manifest): boolean {
  const essenceOf = (object: unknown): unknown => {
    const parts = [valueAt(object, 'metadata.name'), valueAt(object, 'spec')];
    return JSON.parse(JSON.stringify(parts, (key, value: unknown) => (key === 'image' ? undefined : value)));
  };
  return isDeepStrictEqual(essenceOf(written), essenceOf(rendered));
}
