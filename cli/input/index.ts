import { parseDocuments } from './documents.js';
import { readFiles } from './files.js';
import { collectObjects, type Input } from './objects.js';

export type { Document } from './documents.js';
export type { Input, InputObject, Manifest } from './objects.js';
export { describeProblem, type InputProblem } from './problem.js';

const MENTIONS_KUBERNETES = /\b(apiVersion|kind)["']?\s*:/;

/**
 * The Kubernetes objects in files, folders and `-`, in order. It never throws for bad input: what is good is
 * returned beside the problems. Namespaced objects that name no namespace get `namespace`.
 */
export async function readInput(paths: string[], namespace = 'default'): Promise<Input> {
  const input: Input = { objects: [], problems: [] };
  for await (const { file, text, foundInFolder } of readFiles(paths, input.problems)) {
    // A folder holds other tools' files too, such as JSON with comments, and they need not parse.
    if (foundInFolder && !MENTIONS_KUBERNETES.test(text)) continue;
    const parsed = parseText(text, file, namespace);
    for (const object of parsed.objects) input.objects.push(object);
    for (const object of parsed.malformed ?? []) (input.malformed ??= []).push(object);
    for (const problem of parsed.problems) input.problems.push(problem);
  }
  if (input.objects.length === 0 && input.problems.length === 0) {
    const file = paths.map((path) => (path === '-' ? '<stdin>' : path)).join(', ');
    input.problems.push({ file, message: 'no Kubernetes object found' });
  }
  return input;
}

export function parseText(text: string, file: string, namespace = 'default'): Input {
  const { documents, problems } = parseDocuments(text, file);
  const input: Input = { objects: [], problems };
  for (const document of documents) collectObjects(document, namespace, input);
  problems.sort((a, b) => (a.line ?? 0) - (b.line ?? 0));
  return input;
}
