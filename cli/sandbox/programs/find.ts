import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { Workspace } from '../workspace.js';
import { withLock } from './lock.js';

/** Programs that are found or installed together, so that their versions agree. */
export interface Toolset<Name extends string> {
  /** Names its folder in the cache. */
  name: string;
  /** The folder of the first one is preferred for the others. */
  programs: readonly [Name, ...Name[]];
  condaPackages: string[];
  /** One on PATH may be another version, so it serves only where nothing can be installed. */
  isPinned?: boolean;
  /** For when conda-forge cannot be used. */
  fallback?: Installer;
}

export type Programs<Name extends string> = Record<Name, string>;
export type ProgressListener = (progress: string) => void;

export interface FindOptions {
  env?: NodeJS.ProcessEnv;
  report?: ProgressListener;
}

interface Installer {
  source: string;
  /** Puts the programs into `prefix/bin`. */
  install(prefix: string, report: ProgressListener): Promise<void>;
}

const CONDA_CLIENTS = ['micromamba', 'mamba', 'conda'];
const COMPLETE_MARK = '.complete';

/** Looks in `KUBEBUILDER_ASSETS` and `PATH`, then in the cache, and else installs into the cache. */
export async function findPrograms<Name extends string>(
  toolset: Toolset<Name>,
  { env = process.env, report = () => undefined }: FindOptions = {},
): Promise<Programs<Name>> {
  const prefix = join(cacheFolder(env), toolset.name);
  const skipsPath = toolset.isPinned && installers(toolset, env).length > 0;
  const found = locate(toolset, skipsPath ? [] : searchPath(env)) ?? cached(toolset, prefix);
  if (found) return found;

  await mkdir(dirname(prefix), { recursive: true });
  return withLock(
    `${prefix}.lock`,
    async () => cached(toolset, prefix) ?? install(toolset, prefix, { env, report }),
    () => report(`Waiting for another process to install ${toolset.name} (${prefix}.lock)`),
  );
}

function cacheFolder(env: NodeJS.ProcessEnv): string {
  return resolve(env.BANISTER_CACHE_DIR || join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'banister'));
}

function searchPath(env: NodeJS.ProcessEnv): string[] {
  return [env.KUBEBUILDER_ASSETS ?? '', ...(env.PATH ?? '').split(delimiter)].filter(Boolean);
}

function cached<Name extends string>(toolset: Toolset<Name>, prefix: string): Programs<Name> | undefined {
  return existsSync(join(prefix, COMPLETE_MARK)) ? locate(toolset, [join(prefix, 'bin')]) : undefined;
}

/** All of the programs or none: a lone `kubectl` of some other version is no control plane. */
function locate<Name extends string>(toolset: Toolset<Name>, folders: string[]): Programs<Name> | undefined {
  const first = which(toolset.programs[0], folders);
  if (!first) return undefined;
  const paths = toolset.programs.map((name) => [name, which(name, [dirname(first), ...folders])]);
  return paths.every(([, path]) => path) ? (Object.fromEntries(paths) as Programs<Name>) : undefined;
}

function which(name: string, folders: string[]): string | undefined {
  return folders.map((folder) => resolve(folder, name)).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

async function install<Name extends string>(
  toolset: Toolset<Name>,
  prefix: string,
  options: Required<FindOptions>,
): Promise<Programs<Name>> {
  const failures: string[] = [];
  for (const installer of installers(toolset, options.env)) {
    options.report(`Installing ${toolset.programs.join(', ')} from ${installer.source} into ${prefix}`);
    try {
      await rm(prefix, { recursive: true, force: true });
      await installer.install(prefix, options.report);
      const programs = locate(toolset, [join(prefix, 'bin')]);
      if (!programs) throw new Error('the install lacks some of the programs');
      await writeFile(join(prefix, COMPLETE_MARK), '');
      return programs;
    } catch (error) {
      failures.push(`  Tried ${installer.source}: ${(error as Error).message}`);
    }
  }
  await rm(prefix, { recursive: true, force: true });
  throw new Error(explainFailure(toolset, failures, options.env));
}

function installers(toolset: Toolset<string>, env: NodeJS.ProcessEnv): Installer[] {
  const condaClients = CONDA_CLIENTS.flatMap((name) => {
    const client = which(name, searchPath(env));
    if (!client || toolset.condaPackages.length === 0) return [];
    return {
      source: `conda-forge, with ${name}`,
      install: (prefix: string) => condaCreate(client, prefix, toolset.condaPackages, env),
    };
  });
  return toolset.fallback ? [...condaClients, toolset.fallback] : condaClients;
}

async function condaCreate(
  client: string,
  prefix: string,
  packages: string[],
  env: NodeJS.ProcessEnv,
): Promise<void> {
  const args = ['create', '--yes', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  const workspace = new Workspace();
  try {
    const conda = workspace.start('conda', client, [...args, ...packages], env);
    if ((await conda.exited) !== 0) throw new Error(conda.logTail(5));
  } finally {
    await workspace.close();
  }
}

function explainFailure(toolset: Toolset<string>, failures: string[], env: NodeJS.ProcessEnv): string {
  const missing = toolset.programs.filter((name) => !which(name, searchPath(env)));
  return [
    `could not find or install ${missing.join(', ')}.`,
    ...failures,
    'Do one of these, then try again:',
    `  - Install micromamba, mamba or conda, so that conda-forge can supply ${toolset.condaPackages.join(' ')}.`,
    `  - Put ${toolset.programs.join(', ')} on PATH, or in a folder named by KUBEBUILDER_ASSETS.`,
  ].join('\n');
}
