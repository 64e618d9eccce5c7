// Says why a text is not YAML, in the terms of someone who writes manifests.
import { MAX_INPUT_DEPTH } from './limits.js';
import { countLines } from './split.js';

export const TOO_DEEP = `nested more than ${MAX_INPUT_DEPTH} deep, which is the limit`;
export const UNRENDERED = 'an unrendered template: check the output of `helm template` or the like instead';

/** `{{` where a key or a value starts. Inside a string, it is only text. */
const TEMPLATE_ACTION = /^[ \t]*(?:- +)*(?:[\w./"-]+: +)?\{[{%]/m;

/** What pasting and merging leave behind. Looked for only in a text that does not parse. */
const LEFTOVERS: [RegExp, string][] = [
  [/^<{7} /m, 'an unresolved merge conflict'],
  [/^```/m, 'a Markdown code fence: remove the lines of backticks'],
  [/[:-]\u00A0/, 'a non-breaking space where YAML needs a plain one: retype it'],
];

const DUPLICATE_KEY = 'duplicate key';

/** `offset` is the place in the parsed text. */
export class YamlError extends Error {
  constructor(
    readonly offset: number,
    message: string,
  ) {
    super(message);
  }

  static duplicateKey(offset: number, key: string): YamlError {
    return new YamlError(
      offset,
      `${DUPLICATE_KEY} "${key.slice(0, 80)}": only one of its values could be used`,
    );
  }
}

export function explainSyntaxError(error: YamlError, text: string): { line: number; message: string } {
  const line = countLines(text.trimEnd().slice(0, error.offset)) + 1;
  if (error.message === TOO_DEEP || error.message.startsWith(DUPLICATE_KEY))
    return { line, message: error.message };

  const lines = text.split('\n', line);
  const source = lines.at(-1) ?? '';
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
  return { line, message: `not valid YAML or JSON: ${error.message}${hint}` };
}
