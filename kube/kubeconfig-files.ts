import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { delimiter, dirname, join, resolve } from 'node:path';
import { parseDocument } from 'yaml';

export interface KubeconfigChoice {
  /** Without it: `KUBECONFIG`, then `~/.kube/config`, then the pod's service account. */
  kubeconfig?: string;
  context?: string;
}

/** The entries that one context names, with absolute paths. */
export interface ChosenEntries {
  cluster: Fields;
  user: Fields;
  namespace?: string;
}

interface Fields {
  [field: string]: unknown;
  tokenFile?: string;
  exec?: { command?: string };
}

interface ConfigFile {
  folder: string;
  content: Record<string, unknown>;
}

const PATH_FIELDS = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile'];

/**
 * Chooses as kubectl does, where the first file to set a name wins. In client-node the last current
 * context wins, so the two would act on different clusters. `undefined` if there is no kubeconfig.
 */
export async function chooseEntries(choice: KubeconfigChoice): Promise<ChosenEntries | undefined> {
  const files = await Promise.all(pathsOf(choice).map(readConfigFile));
  if (files.length === 0) return undefined;
  const name = choice.context ?? files.map(({ content }) => content['current-context']).find(Boolean);
  if (!name) throw new Error('it has no current-context. Pass --context');
  const context = entryOf(files, 'context', name);
  return {
    cluster: entryOf(files, 'cluster', context.cluster),
    user: context.user ? entryOf(files, 'user', context.user) : {},
    namespace: context.namespace as string | undefined,
  };
}

function pathsOf({ kubeconfig }: KubeconfigChoice): string[] {
  if (kubeconfig) return [kubeconfig];
  const { KUBECONFIG, HOME } = process.env;
  if (!KUBECONFIG) return HOME ? [join(HOME, '.kube', 'config')].filter(existsSync) : [];
  const paths = KUBECONFIG.split(delimiter).filter(existsSync);
  if (paths.length === 0) throw new Error(`KUBECONFIG names no file that exists: ${KUBECONFIG}`);
  return paths;
}

async function readConfigFile(path: string): Promise<ConfigFile> {
  const document = parseDocument(await readFile(path, 'utf8'), { merge: true, logLevel: 'error' });
  const [error] = document.errors;
  // The error's message may quote the file, which holds secrets, so only its code is shown.
  if (error) {
    const cause = error.code.toLowerCase().replaceAll('_', ' ');
    throw new Error(`${path} is not YAML: ${cause} on line ${error.linePos?.[0].line}`);
  }
  return { folder: dirname(path), content: { ...(document.toJS() as object) } };
}

function entryOf(files: ConfigFile[], kind: 'context' | 'cluster' | 'user', name: unknown): Fields {
  for (const { folder, content } of files) {
    const entries = [content[`${kind}s`]].flat() as (Record<string, unknown> | undefined)[];
    const entry = entries.find((each) => each && each.name === name);
    if (entry) return withAbsolutePaths({ ...(entry[kind] as Fields) }, folder);
  }
  throw new Error(`it has no ${kind} ${JSON.stringify(name ?? '')}`);
}

function withAbsolutePaths(fields: Fields, folder: string): Fields {
  for (const field of PATH_FIELDS) {
    const path = fields[field];
    if (path && typeof path === 'string') fields[field] = resolve(folder, path);
  }
  // A bare command is looked up on PATH.
  if (fields.exec?.command?.includes('/')) fields.exec.command = resolve(folder, fields.exec.command);
  return fields;
}
