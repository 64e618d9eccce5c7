import { findPrograms } from '../../cli/sandbox/programs/find.js';

const CONDA_PACKAGES = {
  helm: ['kubernetes-helm'],
  kustomize: ['kustomize'],
  prometheus: ['prometheus'],
  promtool: ['prometheus'],
  opa: ['opa'],
  moto_server: ['moto', 'flask', 'flask-cors', 'jsonpath-ng'],
};

/** The path of a program that tests need: from PATH, or else installed once from conda-forge. */
export async function findTool(name: keyof typeof CONDA_PACKAGES): Promise<string> {
  const programs = await findPrograms(
    { name, programs: [name], condaPackages: CONDA_PACKAGES[name] },
    { report: (progress) => process.stderr.write(`${progress}\n`) },
  );
  return programs[name];
}
