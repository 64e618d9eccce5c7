// Which fields of `object` an expression can read. Where it cannot tell, it names more, never less.
import type { ASTNode } from '@marcbachmann/cel-js';
import { EACH, type FieldRead, WHOLE } from '../../model/field-reads.js';

/** The variables that stand for a field. */
type Scope = ReadonlyMap<string, FieldRead>;

const COMPREHENSIONS: ReadonlySet<string> = new Set(['all', 'exists', 'exists_one', 'map', 'filter']);

export function objectReadsOf(ast: ASTNode): FieldRead[] {
  const reads: FieldRead[] = [];
  const note = (field: FieldRead | undefined, ...steps: string[]): undefined =>
    void (field && reads.push([...field, ...steps]));

  /** For a value of which anything may be read. */
  function use(part: unknown, scope: Scope): undefined {
    if (Array.isArray(part)) for (const each of part) use(each, scope);
    else if (typeof part === 'object' && part !== null && 'op' in part)
      note(fieldOf(part as ASTNode, scope), WHOLE);
  }

  /** The field that a node gives, if it gives one. The caller notes how much of that it reads. */
  function fieldOf(node: ASTNode, scope: Scope): FieldRead | undefined {
    const under = (parent: ASTNode, step: string): FieldRead | undefined =>
      fieldOf(parent, scope)?.concat(step);
    if (node.op === 'id') return scope.get(node.args);
    if (node.op === '.' || node.op === '.?') return under(...node.args);
    if ((node.op === '[]' || node.op === '[?]') && node.args[1].op === 'value') {
      const key = node.args[1].args;
      return under(node.args[0], typeof key === 'string' ? key : EACH);
    }
    if (node.op === 'in' && node.args[0].op === 'value' && typeof node.args[0].args === 'string')
      return note(under(node.args[1], node.args[0].args));
    if (node.op === 'call' && node.args[1][0] && node.args[1].length === 1) {
      if (node.args[0] === 'has') return note(fieldOf(node.args[1][0], scope));
      if (node.args[0] === 'size') return note(under(node.args[1][0], EACH));
    }
    return node.op === 'rcall' ? fieldOfCall(...node.args, scope) : use(node.args, scope);
  }

  function fieldOfCall(name: string, target: ASTNode, args: ASTNode[], scope: Scope): FieldRead | undefined {
    const field = fieldOf(target, scope);
    const [variable, ...body] = args;
    if (field && COMPREHENSIONS.has(name) && variable?.op === 'id') {
      note(field, EACH);
      use(body, new Map(scope).set(variable.args, [...field, EACH]));
      return name === 'filter' ? field : undefined;
    }
    use(args, scope);
    if (name === 'orValue' || name === 'value') return field;
    if (name === 'hasValue') return note(field);
    return note(field, name === 'size' ? EACH : WHOLE);
  }

  use(ast, new Map([['object', []]]));
  return reads;
}
