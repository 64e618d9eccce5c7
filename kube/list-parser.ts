// Reads one page of a list. `limit` bounds a page's objects but not its bytes, so a page may not fit in memory.
import { Tokenizer, TokenType } from '@streamparser/json';
import type { ListPage } from './objects.js';

/** Some of a page's items. Only its last batch has `metadata`, and may have no items. */
export interface ListBatch<T> {
  items: T[];
  metadata?: ListPage<T>['metadata'];
}

/** A page up to this size is parsed at once, which is several times faster than as a stream. */
export const WHOLE_PAGE_BYTES = 4 * 2 ** 20;
const PLACEHOLDER = Buffer.from('0');

/** Throws unless `body` is one complete list. */
export async function* parseList<T>(
  body: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  wholePageBytes = WHOLE_PAGE_BYTES,
): AsyncGenerator<ListBatch<T>> {
  const held: Uint8Array[] = [];
  let bytes = 0;
  let stream: ListStream<T> | undefined;
  for await (const chunk of body) {
    held.push(chunk);
    if ((bytes += chunk.length) <= wholePageBytes) continue;
    stream ??= new ListStream<T>();
    for (const next of held.splice(0)) {
      const items = stream.write(next);
      if (items.length > 0) yield { items };
    }
  }
  const { items, metadata } = stream ? stream.end() : parse<Partial<ListBatch<T>>>(held.splice(0));
  if (!metadata) throw new SyntaxError('the answer is not a list');
  yield { items: items ?? [], metadata };
}

function parse<T>(chunks: Uint8Array[]): T {
  return JSON.parse(Buffer.concat(chunks).toString()) as T;
}

/**
 * Holds no more than the item that it is in the middle of. The tokenizer only finds where each item starts and
 * ends. `JSON.parse` reads it, so an item is the same in a page of any size.
 */
class ListStream<T> {
  private readonly tokenizer = new Tokenizer();
  /** The page with a placeholder for each item. A custom resource's list has its `metadata` after them. */
  private readonly envelope: Uint8Array[] = [];
  /** The part that has arrived, while inside an item. */
  private item: Uint8Array[] | undefined;
  /** Where an item starts or ends in the chunk in hand. */
  private readonly cuts: number[] = [];
  private offset = 0;

  constructor() {
    let depth = 0;
    let field: unknown;
    this.tokenizer.onToken = ({ token, value, offset }) => {
      const opens = token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET;
      const closes = token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET;
      if (closes) depth--;
      if (depth === 1 && token === TokenType.STRING) field = value;
      if (depth === 2 && field === 'items' && (opens || closes))
        this.cuts.push(offset - this.offset + Number(closes));
      if (opens) depth++;
    };
  }

  /** Returns the items that this chunk completes. */
  write(chunk: Uint8Array): T[] {
    this.tokenizer.write(chunk);
    this.offset += chunk.length;
    const items: T[] = [];
    let from = 0;
    for (const cut of this.cuts.splice(0)) {
      this.hold(chunk.subarray(from, (from = cut)));
      if (this.item) items.push(parse<T>(this.item));
      else this.envelope.push(PLACEHOLDER);
      this.item = this.item ? undefined : [];
    }
    this.hold(chunk.subarray(from));
    return items;
  }

  end(): Partial<ListBatch<T>> {
    return { metadata: parse<ListBatch<T>>(this.envelope).metadata };
  }

  /** The envelope takes copies, since a view would keep its whole chunk alive. */
  private hold(bytes: Uint8Array): void {
    if (this.item) this.item.push(bytes);
    else this.envelope.push(new Uint8Array(bytes));
  }
}
