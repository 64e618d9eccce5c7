import { loadAll, type LoadOptions, YAMLException } from 'js-yaml';
import { MAX_DEPTH } from './limits.js';
import { KUBECTL_SCHEMA } from './scalars.js';
import { countLines } from './split.js';

export const TOO_DEEP = `nested more than ${MAX_DEPTH} deep, which is the limit`;
export const UNRENDERED = 'an unrendered template: check the output of `helm template` or the like instead';

/** `{{` where a key or a value starts. Inside a string, it is only text. */
const TEMPLATE_ACTION = /^[ \t]*(?:- +)*(?:[\w./"-]+: +)?\{[{%]/m;

/** What pasting and merging leave behind. Looked for only in a text that does not parse. */
const LEFTOVERS: [RegExp, string][] = [
  [/^<{7} /m, 'an unresolved merge conflict'],
  [/^```/m, 'a Markdown code fence: remove the lines of backticks'],
  [/[:-]\u00A0/, 'a non-breaking space where YAML needs a plain one: retype it'],
];

/** The documents in a text, with aliases shared and merge keys not yet applied. */
export function parseYaml(text: string, listener?: LoadOptions['listener']): unknown[] {
  // The parser counts a few levels of its own. The exact limit is applied to its result.
  const options = { schema: KUBECTL_SCHEMA, maxDepth: MAX_DEPTH + 10, listener };
  return loadAll(text, null, options);
}

/** The line and the cause of a parser error, in the terms of someone who writes manifests. */
export function explainSyntaxError(error: unknown, text: string): { line: number; message: string } {
  if (!(error instanceof YAMLException)) throw error;
  const lastLine = countLines(text.trimEnd()) + 1;
  const line = Math.min(error.mark.line + 1, lastLine);
  if (error.reason.startsWith('nesting exceeded')) return { line, message: TOO_DEEP };

  const lines = text.split('\n', line);
  const source = lines.at(-1) ?? '';
  if (error.reason === 'duplicated mapping key' && !source.includes('{{')) {
    const key = /^[^:]{0,80}/.exec(source.slice(error.mark.column))?.[0].replace(/^["']|["']$/g, '');
    return { line, message: `duplicate key "${key}": only one of its values could be used` };
  }
  // The parser often notices these two a line or more after their place.
  const nearby = Math.max(0, line - 2);
  const tab = lines.findIndex((each, index) => index >= nearby && /^[ -]*\t/.test(each));
  if (tab >= 0 && !/^\s*[{[]/.test(text)) {
    return { line: tab + 1, message: 'a tab in the indentation: YAML allows only spaces there' };
  }
  const template = lines.findLastIndex((each) => TEMPLATE_ACTION.test(each));
  if (template >= nearby) return { line: template + 1, message: UNRENDERED };
  if (/\{\{[- ].*\}\}/.test(source.slice(0, 1000))) return { line, message: UNRENDERED };
  for (const [pattern, message] of LEFTOVERS) {
    const at = text.search(pattern);
    if (at >= 0) return { line: countLines(text.slice(0, at)) + 1, message };
  }
  const anyTemplate = TEMPLATE_ACTION.exec(lines.join('\n'));
  const hint = anyTemplate ? '; is it an unrendered template?' : '';
  return { line, message: `not valid YAML or JSON: ${error.reason}${hint}` };
}
