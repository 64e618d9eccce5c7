import { readFileSync } from 'node:fs';
import { parse, parseAllDocuments } from 'yaml';

const read = (path: string): string => readFileSync(new URL(path, import.meta.url), 'utf8');

export function preset(name: string) {
  return parse(read(`../presets/${name}.yaml`));
}

/** The objects of a file in `e2e/fixtures/faults/admission`, with the namespace that `check` gives them. */
export function sample(name: string) {
  return parseAllDocuments(read(`../../e2e/fixtures/faults/admission/${name}.yaml`)).map((document) => {
    const object = document.toJS();
    if (!object.apiVersion.startsWith('karpenter.')) object.metadata.namespace ??= 'default';
    return object;
  });
}
