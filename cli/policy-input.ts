import { existsSync, readdirSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { compileException, compilePolicy } from '../policies/engine/compile.js';
import {
  API_VERSION,
  type GuardrailException,
  type GuardrailPolicy,
} from '../policies/engine/policy-schema.js';
import { nameOf } from '../policies/model/objects.js';
import { quote } from '../policies/model/wording.js';
import { type InputObject, type InputProblem, readInput } from './input/index.js';
import { titleOf } from './input/objects.js';
import { packagePath, PRESET_FOLDER } from './package-files.js';
import type { PolicyOptions } from './policy-options.js';

/** Valid policies and exceptions, ready for `PolicySet.of`, and what is wrong with the others. */
export interface PolicyInput {
  policies: GuardrailPolicy[];
  exceptions: GuardrailException[];
  problems: InputProblem[];
}

export const DEFAULT_PRESET = 'baseline';

export function presetNames(): string[] {
  const files = readdirSync(packagePath(PRESET_FOLDER)).filter((file) => file.endsWith('.yaml'));
  return files.map((file) => file.slice(0, -'.yaml'.length)).sort();
}

export function presetPath(name: string): string {
  const names = presetNames();
  if (names.includes(name)) return packagePath(PRESET_FOLDER, `${name}.yaml`);
  throw new Error(`there is no preset ${quote(name)}. The presets are: ${names.join(', ')}`);
}

/**
 * The policies that the flags name, and those among the input's objects. For one name, the flags win.
 * `fallbackPreset` is used only where no policy was even attempted, so that a broken one is never replaced.
 */
export async function loadPolicies(
  options: PolicyOptions,
  input: InputObject[] = [],
  fallbackPreset?: string,
): Promise<PolicyInput> {
  const problems: InputProblem[] = [];
  const paths = [...(options.preset ?? []).map(presetPath), ...(options.policy ?? []).map(pathOrPreset)];
  const named = await readPolicyFiles(paths, problems);
  const chosen = new Map([...byName(input.filter(isBanisterObject), problems), ...byName(named, problems)]);
  const all = [...chosen.values()];
  if (fallbackPreset && problems.length === 0 && !all.some(isPolicy)) {
    all.push(...(await readPolicyFiles([presetPath(fallbackPreset)], problems)));
  }
  const valid = all.filter((each) => isValid(each, problems));
  return {
    policies: valid.filter(isPolicy).map(({ object }) => object),
    exceptions: valid.filter((each) => !isPolicy(each)).map(({ object }) => object),
    problems,
  };
}

export const isBanisterObject = ({ object }: InputObject): boolean => object.apiVersion === API_VERSION;
const isPolicy = ({ object }: InputObject): boolean => object.kind === 'GuardrailPolicy';

function pathOrPreset(path: string): string {
  return !existsSync(path) && presetNames().includes(path) ? presetPath(path) : path;
}

async function readPolicyFiles(paths: string[], problems: InputProblem[]): Promise<InputObject[]> {
  const found: InputObject[] = [];
  for (const path of paths) {
    const input = await readInput([path]);
    const objects = input.objects.filter(isBanisterObject);
    found.push(...objects);
    problems.push(...input.problems);
    if (objects.length === 0 && input.problems.length === 0) {
      problems.push({ file: path, message: 'no GuardrailPolicy or GuardrailException found' });
    }
  }
  return found;
}

/** A cluster holds one object of a name. Keeping either of two would drop the other's rules in silence. */
function byName(objects: InputObject[], problems: InputProblem[]): Map<string, InputObject> {
  const named = new Map<string, InputObject>();
  for (const each of objects) {
    const key = `${each.object.kind} ${nameOf(each.object)}`;
    const first = named.get(key);
    if (!first) named.set(key, each);
    else if (!isDeepStrictEqual(first.source.child('spec').value, each.source.child('spec').value)) {
      const place = `${first.source.file}:${first.source.lineOf()}`;
      problems.push(
        each.source.problem(`${titleOf(each.object)}: differs from the one of that name at ${place}`),
      );
    }
  }
  return named;
}

function isValid(each: InputObject, problems: InputProblem[]): boolean {
  const { object, source } = each;
  const faults = (isPolicy(each) ? compilePolicy(object) : compileException(object)).problems;
  problems.push(
    ...faults.map(({ path, message }) => source.problem(`${titleOf(object)}: ${path}: ${message}`, path)),
  );
  return faults.length === 0;
}
