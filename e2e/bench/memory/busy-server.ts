// Stands in for an API server under an active Banister: it keeps writes, and tells its watches of them.
import { randomUUID } from 'node:crypto';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import jsonPatch from 'fast-json-patch';
import { getOrAdd } from '../../../policies/model/collections.js';
import { isRecord, valueAt } from '../../../policies/model/objects.js';
import type { Json } from '../../support/cluster.js';
import { type Collection, discoveryAt } from '../paging-server.js';

const PATH =
  /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/([^/]+)(?=\/))?\/([^/]+)(?:\/([^/]+))?(?:\/([^/]+))?$/;
const EVENTS_KEPT = 20_000;

/** The objects of one resource. One that was never written is made anew for each read. */
interface Shelf {
  /** By `namespace/name`. A list's `continue` is a position in `keys`, so deleted objects keep theirs. */
  objects: Map<string, (() => Json) | undefined>;
  keys: string[];
  events: { version: number; object: Json; type: string }[];
  watches: Set<(type: string, object: Json) => void>;
}

const keyOf = ({ namespace = '', name }: Json): string => `${namespace}/${name}`;

export class BusyServer {
  readonly http = createServer((request, response) => void this.answer(request, response));
  /** By `METHOD plural`. */
  readonly calls = new Map<string, number>();
  private readonly shelves = new Map<string, Shelf>();
  private readonly podsByNode = new Map<string, string[]>();
  private version = 1;

  /** `collections` are by plural. */
  constructor(collections: ReadonlyMap<string, Collection>) {
    for (const [plural, collection] of collections) {
      for (let index = 0; index < collection.size; index++) {
        const { metadata, spec } = collection.at(index);
        this.keep(plural, keyOf(metadata), () => collection.at(index));
        if (plural === 'pods') getOrAdd(this.podsByNode, spec.nodeName, () => []).push(keyOf(metadata));
      }
    }
  }

  get(plural: string, key: string): Json {
    return this.shelf(plural).objects.get(key)?.();
  }

  /** Sends an object to the watches again, as a change to its status would. */
  touch(plural: string, index: number): void {
    const { keys } = this.shelf(plural);
    const object = this.get(plural, keys[index % keys.length]!);
    if (object) this.announce(plural, 'MODIFIED', this.stamped(object));
  }

  private shelf(plural: string): Shelf {
    return getOrAdd(this.shelves, plural, () => ({
      objects: new Map(),
      keys: [],
      events: [],
      watches: new Set(),
    }));
  }

  private keep(plural: string, key: string, read: (() => Json) | undefined): void {
    const { objects, keys } = this.shelf(plural);
    if (!objects.has(key)) keys.push(key);
    objects.set(key, read);
  }

  private stamped(object: Json): Json {
    return { ...object, metadata: { ...object.metadata, resourceVersion: String(++this.version) } };
  }

  private announce(plural: string, type: string, object: Json): void {
    const { events, watches } = this.shelf(plural);
    if (events.push({ version: this.version, type, object }) > EVENTS_KEPT) events.shift();
    for (const send of watches) send(type, object);
  }

  private write(plural: string, type: 'ADDED' | 'MODIFIED' | 'DELETED', changed: Json): Json {
    const object = this.stamped(changed);
    this.keep(plural, keyOf(object.metadata), type === 'DELETED' ? undefined : () => object);
    this.announce(plural, type, object);
    return object;
  }

  private async answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { pathname, searchParams: query } = new URL(request.url!, 'http://127.0.0.1');
    const send = (found: Json) => void response.writeHead(found ? 200 : 404).end(JSON.stringify(found ?? {}));
    const [, namespace, plural, name, subresource] = PATH.exec(pathname) ?? [];
    if (!plural) return send(discoveryAt(pathname));
    const call = `${request.method} ${plural}`;
    this.calls.set(call, (this.calls.get(call) ?? 0) + 1);
    if (request.method === 'GET' && !name) {
      const selects = selectorOf(namespace, query);
      if (query.has('watch')) return this.watch(plural, query, selects, response);
      return send(this.list(plural, query, selects));
    }
    const body: Json = request.method === 'GET' ? undefined : await json(request).catch(() => ({}));
    const stored = this.get(plural, keyOf({ namespace, name }));
    const isApply = request.headers['content-type']?.includes('apply-patch');
    if (!name || (isApply && !stored)) return send(this.create(plural, namespace, body));
    if (!stored || !body) return send(stored);
    if (subresource === 'eviction') return send(this.write(plural, 'DELETED', stored));
    const changed =
      request.method === 'DELETE'
        ? merged(stored, { metadata: { deletionTimestamp: new Date().toISOString() } })
        : patched(stored, body);
    const isGone = changed.metadata.deletionTimestamp && !changed.metadata.finalizers?.length;
    send(this.write(plural, isGone ? 'DELETED' : 'MODIFIED', changed));
  }

  private create(plural: string, namespace: string | undefined, body: Json): Json {
    const uid = randomUUID();
    const { generateName, name = generateName + uid.slice(0, 8) } = body.metadata;
    const metadata = { name, namespace, uid, generation: 1, creationTimestamp: new Date().toISOString() };
    return this.write(plural, 'ADDED', merged(body, { metadata }));
  }

  private list(plural: string, query: URLSearchParams, selects: (object: Json) => boolean): Json {
    const node = /spec\.nodeName=([^,]+)/.exec(query.get('fieldSelector') ?? '')?.[1];
    const keys = node ? (this.podsByNode.get(node) ?? []) : this.shelf(plural).keys;
    const [version = this.version, from = 0] = query.get('continue')?.split(' ').map(Number) ?? [];
    const items: Json[] = [];
    let at = from;
    while (at < keys.length && items.length < Number(query.get('limit') ?? Infinity)) {
      const object = this.get(plural, keys[at++]!);
      if (object && selects(object)) items.push(object);
    }
    const metadata = {
      resourceVersion: String(version),
      continue: at < keys.length ? `${version} ${at}` : '',
    };
    return { metadata, items };
  }

  private watch(
    plural: string,
    query: URLSearchParams,
    selects: (object: Json) => boolean,
    response: ServerResponse,
  ): void {
    const { events, watches } = this.shelf(plural);
    const send = (type: string, object: Json) =>
      void (selects(object) && response.write(`${JSON.stringify({ type, object })}\n`));
    for (const { version, type, object } of events)
      if (version > Number(query.get('resourceVersion'))) send(type, object);
    watches.add(send);
    response.on('close', () => watches.delete(send));
    const end = () => void (watches.delete(send) && response.end());
    setTimeout(end, Number(query.get('timeoutSeconds')) * 1000).unref();
  }
}

/** It knows only terms of equality. */
function selectorOf(namespace: string | undefined, query: URLSearchParams): (object: Json) => boolean {
  const termsOf = (name: string) =>
    (query.get(name)?.split(',') ?? []).filter((it) => /^[^!]+=/.test(it)).map((it) => it.split('='));
  const [fields, labels] = [termsOf('fieldSelector'), termsOf('labelSelector')];
  return (object) =>
    (!namespace || object.metadata.namespace === namespace) &&
    fields.every(([path, value]) => valueAt(object, path!) === value) &&
    labels.every(([key, value]) => object.metadata.labels?.[key!] === value);
}

function patched(stored: Json, body: Json): Json {
  return Array.isArray(body)
    ? jsonPatch.applyPatch(stored, body, false, false).newDocument
    : merged(stored, body);
}

function merged(target: Json, changes: Json): Json {
  if (!isRecord(changes)) return changes;
  const changed = Object.entries(changes).map(([key, value]) => [key, merged(target?.[key], value)]);
  const all = Object.entries({ ...target, ...Object.fromEntries(changed) });
  return Object.fromEntries(all.filter(([, value]) => value !== null));
}
