// Compiles CEL with a step limit, linear-time regular expressions and Kubernetes' quantities.
import { type ASTNode, Environment } from '@marcbachmann/cel-js';
import { RE2JS } from 're2js';
import type { FieldRead } from '../../model/field-reads.js';
import { BoundedCache, memoize } from '../../model/memo.js';
import { addExtensions } from './extensions.js';
import { CHARACTERS_PER_STEP, CelMeter } from './meter.js';
import { addQuantities } from './quantities.js';
import { objectReadsOf } from './reads.js';
import { whyUnavailable } from './unavailable.js';
import { toCel } from './values.js';

const VARIABLES = ['object', 'oldObject', 'request', 'namespaceObject'] as const;
export type Variable = (typeof VARIABLES)[number];

interface Results {
  bool: boolean;
  string: string;
}

export interface Program<Result> {
  /** Only these need a value. */
  reads: ReadonlySet<Variable>;
  /** No other field of `object` has a bearing on the result. */
  objectReads: readonly FieldRead[];
  /** Takes plain JSON. Throws where CEL has an error. */
  evaluate(valueOf: (variable: Variable) => object | undefined): Result;
}

/** cel-js's own `matches` backtracks and cannot be replaced, so calls to it are renamed. */
const LINEAR_MATCHES = 'matches_re2';
const TAKING_PATTERNS = ['matches', 'find', 'findAll'];
const MAX_PATTERN_LENGTH = 1000;
const REGEX_WORK_PER_STEP = 32;

let shared: { environment: Environment; meter: CelMeter } | undefined;
const patterns = new BoundedCache<RE2JS>(128);

function patternOf(source: string): RE2JS {
  if (source.length > MAX_PATTERN_LENGTH)
    throw new Error(`a regular expression may have ${MAX_PATTERN_LENGTH} characters`);
  return patterns.get(source, () => RE2JS.compile(source));
}

function createEnvironment(): NonNullable<typeof shared> {
  const environment = new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false });
  const paidPattern = (text: string, source: string): RE2JS => {
    const pattern = patternOf(source);
    meter.spend(((text.length + REGEX_WORK_PER_STEP) * pattern.programSize()) / REGEX_WORK_PER_STEP);
    return pattern;
  };
  const matches = (text: string, source: string): boolean => paidPattern(text, source).test(text);
  // Each search may read to the end of the text, so each is paid for.
  const findAll = (text: string, source: string, most = -1n): string[] => {
    const matcher = patternOf(source).matcher(text);
    const found: string[] = [];
    while (found.length !== Number(most) && paidPattern(text, source) && matcher.find())
      found.push(matcher.group() ?? '');
    return found;
  };
  for (const variable of VARIABLES) environment.registerVariable(variable, 'dyn');
  environment.registerFunction(`string.${LINEAR_MATCHES}(string): bool`, matches);
  environment.registerFunction(`${LINEAR_MATCHES}(string, string): bool`, matches);
  environment.registerFunction('string.find(string): string', (text: string, source: string) =>
    findAll(text, source, 1n).join(''),
  );
  environment.registerFunction('string.findAll(string): list<string>', findAll);
  environment.registerFunction('string.findAll(string, int): list<string>', findAll);
  addQuantities(environment);
  addExtensions(environment, (length) => meter.spend(length / CHARACTERS_PER_STEP));
  const meter = new CelMeter(environment);
  return { environment, meter };
}

/** Throws where the expression does not parse, is ill-typed, or cannot give the wanted type. */
export function compileCel<Type extends keyof Results>(
  expression: string,
  wanted: Type,
): Program<Results[Type]> {
  const { environment, meter } = (shared ??= createEnvironment());
  const run = environment.parse(expression);
  const nodes = nodesUnder(run.ast);
  for (const node of nodes) prepareNode(node, meter);
  const { valid, type, error } = run.check();
  if (!valid) {
    const lack = whyUnavailable(nodes);
    throw lack ? new Error(lack) : (error ?? new Error('is not valid'));
  }
  if (type !== wanted && type !== 'dyn') throw new Error(`gives ${type}, not ${wanted}`);

  const reads = VARIABLES.filter((name) => nodes.some(({ op, args }) => op === 'id' && args === name));
  return {
    reads: new Set(reads),
    objectReads: objectReadsOf(run.ast),
    evaluate(valueOf) {
      const scope = Object.fromEntries(reads.map((name) => [name, celObject(valueOf(name))]));
      const result = meter.limit((): unknown => run(scope));
      if (wanted === 'bool' && typeof result !== 'boolean') throw new Error('it gave neither true nor false');
      if (wanted === 'string' && typeof result !== 'string') throw new Error('it gave no string');
      return result as Results[Type];
    },
  };
}

function nodesUnder(part: unknown): ASTNode[] {
  if (Array.isArray(part)) return part.flatMap(nodesUnder);
  if (typeof part !== 'object' || part === null || !('op' in part)) return [];
  const node = part as ASTNode;
  return [node, ...nodesUnder(node.args)];
}

function prepareNode(node: ASTNode, meter: CelMeter): void {
  if (node.op === '==' || node.op === '!=' || node.op === 'in') {
    for (const operand of node.args) meter.compared.add(operand);
  }
  if (node.op !== 'call' && node.op !== 'rcall') return;
  const [name] = node.args;
  if (name === 'has' && node.op === 'call') widenHas(node, node.args[1]);
  if (name === 'matches') node.args[0] = LINEAR_MATCHES;
  if (TAKING_PATTERNS.includes(name)) {
    const pattern = node.op === 'call' ? node.args[1][1] : node.args[2][0];
    if (pattern?.op === 'value' && typeof pattern.args === 'string') patternOf(pattern.args);
  }
}

interface HasMacro {
  /** The selections from the last to the first, and then what they start from. */
  macroHasProps?: ASTNode[];
  typeCheck(
    checker: { check(node: ASTNode, scope: unknown): unknown },
    self: HasMacro,
    scope: unknown,
  ): unknown;
}

/** cel-js lets `has` start only from a variable. Kubernetes also takes `has(list[0].field)`. */
function widenHas(call: ASTNode, [argument]: ASTNode[]): void {
  const { macro } = (call as unknown as { meta: { macro?: HasMacro } }).meta;
  if (!macro || argument?.op !== '.') return;
  const selections: ASTNode[] = [];
  let start: ASTNode = argument;
  for (; start.op === '.' || start.op === '.?'; start = start.args[0]) selections.push(start);
  if (start.op === 'id') return;
  const typeCheck = macro.typeCheck.bind(macro);
  macro.macroHasProps = [...selections, start];
  macro.typeCheck = (checker, self, scope) => {
    checker.check(start, scope);
    return typeCheck(checker, self, scope);
  };
}

/** One line. cel-js adds a picture of the source under its own. */
export function describeCelError(error: unknown): string {
  if (error instanceof RangeError && error.message.includes('call stack'))
    return 'it chains too many operators';
  const [summary = ''] = (error instanceof Error ? error.message : String(error)).split('\n');
  const start = (error as { range?: { start?: number } } | undefined)?.range?.start;
  const place = start === undefined ? '' : ` at character ${start + 1}`;
  return summary.replaceAll(LINEAR_MATCHES, 'matches').slice(0, 200) + place;
}

const convertedOnce = memoize<object, unknown>(toCel);

function celObject(value: object | undefined): unknown {
  return value === undefined ? null : convertedOnce(value);
}
