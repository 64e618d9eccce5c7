// Parses a body into JSON that recursive code can walk safely.
import { BadRequest } from './read-body.js';

/** The API server takes objects that are nested 10,000 deep, in `managedFields` for one, and a review wraps them. */
export const MAX_DEPTH = 10_100;
/** A branch that goes deeper than this is kept as its text, from half that depth. No rule reads so far. */
const DEEPEST_PARSED = 200;
const FOLDED_FROM = 100;
const LARGE_BODY_BYTES = 64 * 1024;

export function parseJson(body: Buffer): unknown {
  const text = body.toString();
  // Walking the result is three times as fast, but a large body is folded before it becomes millions of objects.
  if (body.length <= LARGE_BODY_BYTES) {
    const value = parseText(text);
    if (!isDeeperThan(DEEPEST_PARSED, value)) return value;
  }
  return parseText(folded(text));
}

function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (levels === 0) return true;
  if (Array.isArray(value)) return value.some((item) => isDeeperThan(levels - 1, item));
  for (const key in value) if (isDeeperThan(levels - 1, (value as Record<string, unknown>)[key])) return true;
  return false;
}

function parseText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new BadRequest('the body is not JSON');
  }
}

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
/** Setting this bit turns `[` into `{`, and `]` into `}`. */
const CURLY_BIT = 0x20;
const OPEN = 0x7b;
const CLOSE = 0x7d;

/** Turns each branch that is too deep into a string, so that a change to it still shows. */
function folded(text: string): string {
  let result = '';
  let copiedTo = 0;
  let depth = 0;
  let branchStart = 0;
  let isTooDeep = false;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at);
    else if ((code | CURLY_BIT) === OPEN) {
      if (++depth === FOLDED_FROM) branchStart = at;
      if (depth > DEEPEST_PARSED) isTooDeep = true;
      if (depth > MAX_DEPTH) throw new BadRequest(`the body is nested more than ${MAX_DEPTH} deep`);
    } else if ((code | CURLY_BIT) === CLOSE && depth-- === FOLDED_FROM && isTooDeep) {
      result += text.slice(copiedTo, branchStart) + JSON.stringify(text.slice(branchStart, at + 1));
      copiedTo = at + 1;
      isTooDeep = false;
    }
  }
  return result + text.slice(copiedTo);
}

/** The place of the closing quote, which is the first with an even number of backslashes before it. */
function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let before = end - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((end - before) % 2 === 1) return end;
  }
  return text.length;
}
