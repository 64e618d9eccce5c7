import type { IncomingMessage } from 'node:http';

/** An update carries two objects, each of up to 3 MiB. */
export const MAX_BODY_BYTES = 7 * 1024 * 1024;
const MAX_DEPTH = 200;
const LARGE_BODY_BYTES = 64 * 1024;

/** The request is not an AdmissionReview that can be judged. The message never quotes the body. */
export class BadRequest extends Error {
  constructor(
    message: string,
    readonly code: 400 | 413 = 400,
  ) {
    super(message);
  }
}

/** Calls `done` at most once. Callbacks, since a promise or `express.json()` costs more than all the rules. */
export function readBody(request: IncomingMessage, done: (body: Buffer | BadRequest) => void): void {
  const refuse = (): void => done(new BadRequest(`the body is over ${MAX_BODY_BYTES} bytes`, 413));
  if (Number(request.headers['content-length']) > MAX_BODY_BYTES) return refuse();
  const chunks: Buffer[] = [];
  let size = 0;
  request.on('data', (chunk: Buffer) => {
    if (size > MAX_BODY_BYTES) return;
    size += chunk.length;
    if (size <= MAX_BODY_BYTES) return void chunks.push(chunk);
    chunks.length = 0;
    refuse();
  });
  request.on('end', () => {
    if (size <= MAX_BODY_BYTES)
      done(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks, size));
  });
}

export function parseJson(body: Buffer): unknown {
  // Walking the result is three times as fast, but a large body is refused before it becomes millions of objects.
  const isLarge = body.length > LARGE_BODY_BYTES;
  if (!isLarge || !isTextTooDeep(body)) {
    const value = parseText(body);
    if (isLarge || !isDeeperThan(MAX_DEPTH, value)) return value;
  }
  throw new BadRequest(`the body is nested more than ${MAX_DEPTH} deep`);
}

function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (levels === 0) return true;
  if (Array.isArray(value)) return value.some((item) => isDeeperThan(levels - 1, item));
  for (const key in value) if (isDeeperThan(levels - 1, (value as Record<string, unknown>)[key])) return true;
  return false;
}

function parseText(body: Buffer): unknown {
  try {
    return JSON.parse(body.toString());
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

function isTextTooDeep(body: Buffer): boolean {
  const { length } = body;
  let depth = 0;
  for (let at = 0; at < length; at++) {
    const byte = body[at] as number;
    if (byte === QUOTE) {
      for (at++; at < length && body[at] !== QUOTE; at++) if (body[at] === BACKSLASH) at++;
    } else if ((byte | CURLY_BIT) === OPEN) {
      if (++depth > MAX_DEPTH) return true;
    } else if ((byte | CURLY_BIT) === CLOSE) depth--;
  }
  return false;
}
