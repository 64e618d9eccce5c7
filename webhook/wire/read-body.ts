import type { IncomingMessage } from 'node:http';

const MiB = 1024 * 1024;

/**
 * The API server takes requests of 3 MiB. In protobuf a `<` is one byte of that, and in a review it is six. An
 * update carries two objects, which makes 36 MiB, and the rest is room for the envelope. A body that is
 * refused is admitted wherever the webhook fails open, so no change that can be stored may be over this.
 */
export const MAX_BODY_BYTES = 40 * MiB;

/** A body up to this size never waits for others. */
const SMALL_BODY_BYTES = MiB;

/** The request is not an AdmissionReview that can be judged. The message never quotes the body. */
export class BadRequest extends Error {
  constructor(
    message: string,
    readonly code: 400 | 413 = 400,
  ) {
    super(message);
  }
}

/** The large bodies that are being read, oldest first, and how much of each is in memory. */
const largeBodies = new Map<IncomingMessage, number>();

/** Once large bodies hold as much as one may, all but the oldest wait. So many at once cannot exhaust memory. */
function hold(request: IncomingMessage, bytes: number): void {
  if (!largeBodies.has(request)) request.once('close', () => release(request));
  largeBodies.set(request, bytes);
  let total = 0;
  for (const held of largeBodies.values()) total += held;
  const [oldest] = largeBodies.keys();
  if (total > MAX_BODY_BYTES && request !== oldest) request.pause();
}

function release(request: IncomingMessage): void {
  if (!largeBodies.delete(request)) return;
  for (const waiting of largeBodies.keys()) waiting.resume();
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
    chunks.push(chunk);
    if (size <= SMALL_BODY_BYTES) return;
    if (size <= MAX_BODY_BYTES) return hold(request, size);
    chunks.length = 0;
    release(request);
    refuse();
  });
  request.on('end', () => {
    if (size > MAX_BODY_BYTES) return;
    const body = chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks, size);
    chunks.length = 0;
    if (size > SMALL_BODY_BYTES) release(request);
    done(body);
  });
}
