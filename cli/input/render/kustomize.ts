import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';
import { isRecord, valueAt } from '../../../policies/model/objects.js';
import { Document, parseDocuments, type ParsedFile } from '../documents.js';
import type { Steps } from '../problem.js';
import { realPath, shownPath, textAt } from './disk.js';
import { MissingProgram, outputOf, RenderError, RenderTimeout } from './program.js';

const ORIGIN = 'config.kubernetes.io/origin';

export async function renderKustomization(file: string): Promise<ParsedFile> {
  const folder = realPath(dirname(file));
  // Only a kustomization can ask for origins, so one outside the user's folder wraps theirs.
  const wrapper = realPath(mkdtempSync(join(tmpdir(), 'banister-kustomize-')));
  try {
    const wrapping = { resources: [relative(wrapper, folder)], buildMetadata: ['originAnnotations'] };
    writeFileSync(join(wrapper, 'kustomization.yaml'), JSON.stringify(wrapping));
    // Without the wrapper, an error is about the user's files alone, and a kustomize that knows no origins works.
    const text = await build(wrapper).catch((error: unknown) => {
      // A second try would only double the wait.
      if (error instanceof RenderTimeout) throw error;
      return build(folder);
    });
    return traced(text, file, wrapper);
  } finally {
    rmSync(wrapper, { recursive: true, force: true });
  }
}

async function build(folder: string): Promise<string> {
  for (const [program, command] of Object.entries({ kustomize: 'build', kubectl: 'kustomize' })) {
    try {
      return await outputOf(program, [command, folder]);
    } catch (error) {
      if (!(error instanceof MissingProgram)) throw error;
    }
  }
  throw new MissingProgram('neither kustomize nor kubectl is on the PATH');
}

function traced(text: string, kustomization: string, wrapper: string): ParsedFile {
  const from = shownPath(dirname(kustomization));
  const { documents, problems } = parseDocuments(text, from);
  if (problems[0]) throw new RenderError(`once rendered: ${problems[0].message}`);
  const byFile = new Map<string, { made: Document[]; originalOf?: ReturnType<typeof matcher> }>();
  const origins = documents.map((document) => {
    const { path, configuredIn, repo } = takeOrigin(document.value);
    const written = repo === undefined ? (path ?? configuredIn) : undefined;
    const file = shownPath(typeof written === 'string' ? resolve(wrapper, written) : kustomization);
    const group = byFile.get(file) ?? { made: [] };
    byFile.set(file, group);
    group.made.push(document);
    return { document, file, group };
  });
  return {
    problems: [],
    documents: origins.map(({ document, file, group }) => {
      const { value } = document;
      const original = (group.originalOf ??= matcher(file, group.made))(document);
      const locate = (steps: Steps): number => (original ? lineIn(original, value, steps) : 1);
      return new Document(value, file, locate, { by: 'kustomize', from, original });
    }),
  };
}

/** Removes the annotation that the wrapper asked for, and gives what it says. */
function takeOrigin(object: unknown): Record<string, unknown> {
  const metadata = isRecord(object) && object.metadata;
  if (!isRecord(metadata) || !isRecord(metadata.annotations)) return {};
  const { [ORIGIN]: text, ...others } = metadata.annotations;
  if (typeof text !== 'string') return {};
  if (Object.keys(others).length > 0) metadata.annotations = others;
  else delete metadata.annotations;
  const origin = parseDocuments(text, ORIGIN).documents[0]?.value;
  return isRecord(origin) ? origin : {};
}

function textField({ value }: Document, path: string): string {
  const field = isRecord(value) ? valueAt(value, path) : undefined;
  return typeof field === 'string' ? field : '';
}

const kindOf = (document: Document): string => textField(document, 'kind');
const nameOf = (document: Document): string => textField(document, 'metadata.name');
const namespaceOf = (document: Document): string => textField(document, 'metadata.namespace');

function objectsIn(document: Document): Document[] {
  if (Array.isArray(document.value)) return document.items().flatMap(objectsIn);
  const items = kindOf(document).endsWith('List') ? document.child('items').items() : [];
  return items.length > 0 ? items.flatMap(objectsIn) : [document];
}

/**
 * An origin names only the file, and the object may have gained a prefix and a suffix. Where several names
 * fit, the prefix and suffix that explain most of the file are the true ones.
 */
function matcher(file: string, made: Document[]): (document: Document) => Document | undefined {
  const written = parseDocuments(textAt(file), file).documents.flatMap(objectsIn);
  const byName = new Map<string, Document[]>();
  for (const each of written) {
    const key = `${kindOf(each)} ${nameOf(each)}`;
    byName.set(key, [...(byName.get(key) ?? []), each]);
  }
  const votes = new Map<string, number>();
  const readings = new Map(
    made.map((document) => {
      const [kind, name] = [kindOf(document), nameOf(document)];
      const fitting: { affixes: string; originals: Document[] }[] = [];
      for (let length = name.length; length > 0; length--) {
        for (let start = 0; start + length <= name.length; start++) {
          const originals = byName.get(`${kind} ${name.slice(start, start + length)}`);
          if (!originals) continue;
          const affixes = `${name.slice(0, start)} ${name.slice(start + length)}`;
          votes.set(affixes, (votes.get(affixes) ?? 0) + 1);
          fitting.push({ affixes, originals });
        }
      }
      return [document, fitting];
    }),
  );
  return (document) => {
    const [best] = (readings.get(document) ?? []).sort(
      (a, b) => (votes.get(b.affixes) ?? 0) - (votes.get(a.affixes) ?? 0),
    );
    // A patch may have given it another name altogether.
    const candidates = best?.originals ?? written.filter((each) => kindOf(each) === kindOf(document));
    if (candidates.length === 1) return candidates[0];
    return best?.originals.find((each) => namespaceOf(each) === namespaceOf(document));
  };
}

/** Patches add and reorder the items of lists, so an item with a name is found by that. */
function lineIn(original: Document, rendered: unknown, [step, ...rest]: Steps): number {
  if (step === undefined || typeof rendered !== 'object' || rendered === null) return original.lineOf();
  const inner: unknown = Reflect.get(rendered, step);
  const written =
    Array.isArray(rendered) && isRecord(inner) && inner.name !== undefined
      ? original.items().find((item) => item.child('name').value === inner.name)
      : original.child(step);
  return written ? lineIn(written, inner, rest) : original.lineOf();
}
