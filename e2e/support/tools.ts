import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { findPrograms, type Toolset } from '../../cli/sandbox/programs/find.js';
import { unpackDebian } from './debian.js';

const fromConda = (name: string, ...condaPackages: string[]): Toolset<string> => ({
  name,
  programs: [name],
  condaPackages,
});

// Some of conda-forge's builds of Prometheus lack promtool.
const PROMETHEUS: Toolset<string> = {
  name: 'prometheus',
  programs: ['promtool', 'prometheus'],
  condaPackages: ['prometheus'],
  fallback: { source: 'Debian', install: unpackDebianPrometheus },
};

// Its releases differ in what they emulate.
const MOTO: Toolset<string> = {
  name: 'moto-5.1.22',
  programs: ['moto_server'],
  condaPackages: ['moto=5.1.22', 'flask', 'flask-cors', 'jsonpath-ng'],
  isPinned: true,
};

const TOOLS = {
  actionlint: fromConda('actionlint', 'actionlint'),
  shellcheck: fromConda('shellcheck', 'shellcheck'),
  'pre-commit': fromConda('pre-commit', 'pre-commit'),
  helm: fromConda('helm', 'kubernetes-helm'),
  helm3: { ...fromConda('helm', 'kubernetes-helm<4'), name: 'helm-3', isPinned: true },
  helm4: { ...fromConda('helm', 'kubernetes-helm>=4,<5'), name: 'helm-4', isPinned: true },
  kustomize: fromConda('kustomize', 'kustomize'),
  opa: fromConda('opa', 'opa'),
  moto_server: MOTO,
  prometheus: PROMETHEUS,
  promtool: PROMETHEUS,
};

/** The path of a program that tests need: from PATH, or else installed once into the sandbox's cache. */
export async function findTool(name: keyof typeof TOOLS): Promise<string> {
  const programs = await findPrograms(TOOLS[name], {
    report: (progress) => process.stderr.write(`${progress}\n`),
  });
  return programs[name] ?? programs[TOOLS[name].programs[0]]!;
}

async function unpackDebianPrometheus(prefix: string): Promise<void> {
  await unpackDebian(prefix, async (apt) => {
    // Newer releases have promtool in a package of its own.
    const separate = (await apt('apt-cache', 'pkgnames', 'promtool')).match(/^promtool$/m) ?? [];
    await apt('apt-get', 'download', 'prometheus', ...separate);
  });
  symlinkSync(join('usr', 'bin'), join(prefix, 'bin'));
}
