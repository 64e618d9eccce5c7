// Brings one cached list up to date by asking only for what has changed, so the cost does not follow its length.
import { isDeepStrictEqual } from 'node:util';
import type { KubeClient } from '../../kube/index.js';
import { trimFact } from '../../policies/engine/fact-kinds.js';
import type { FactQuery } from '../../policies/engine/facts.js';
import type { KubeObject } from '../../policies/model/kubernetes.js';
import { nameOf } from '../../policies/model/objects.js';
import { resourceOfFact } from './resources.js';

/** A cached list, and the version of the cache when it was taken. */
export interface Snapshot {
  facts: readonly KubeObject[];
  resourceVersion: string;
}

/** By name. Nothing stands for an object that is gone, or is no fact. */
type Changes = Map<string, KubeObject | undefined>;

/** A new watch sends its backlog at once, but does not mark the end of it. A silence this long does. */
const QUIET_MS = 40;
/** A busy namespace is never silent. */
const LONGEST_MS = 250;
const WATCH_SECONDS = 10;

/** The same array if nothing that rules read has changed, which keeps what was derived from it. */
export async function catchUp(
  client: KubeClient,
  query: FactQuery,
  { facts, resourceVersion }: Snapshot,
  deadline: AbortSignal,
): Promise<readonly KubeObject[]> {
  const changes = await changesSince(client, query, resourceVersion, deadline);
  if (changes.size === 0) return facts;
  const byName: Changes = new Map(facts.map((fact) => [nameOf(fact), fact]));
  if ([...changes].every(([name, fact]) => isDeepStrictEqual(byName.get(name), fact))) return facts;
  return [...new Map([...byName, ...changes]).values()]
    .filter((fact) => fact !== undefined)
    .sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));
}

/** On a connection of its own, since the cache's may be the very thing that is behind. */
async function changesSince(
  client: KubeClient,
  { kind, namespace }: FactQuery,
  resourceVersion: string,
  deadline: AbortSignal,
): Promise<Changes> {
  const changes: Changes = new Map();
  const ending = new AbortController();
  const end = (): void => ending.abort();
  let [quiet, longest]: (NodeJS.Timeout | undefined)[] = [];
  const onData = (): void => {
    longest ??= setTimeout(() => setImmediate(end), LONGEST_MS);
    clearTimeout(quiet);
    // After a busy spell, timers fire before the sockets are read.
    const timer = setTimeout(() => setImmediate(() => quiet === timer && end()), QUIET_MS);
    quiet = timer;
  };
  deadline.addEventListener('abort', end);
  try {
    const events = client.with({ signal: ending.signal }).watch<KubeObject>(resourceOfFact(kind), {
      namespace,
      resourceVersion,
      seconds: WATCH_SECONDS,
      onData,
    });
    for await (const { type, object } of events) {
      if (type !== 'BOOKMARK')
        changes.set(nameOf(object), type === 'DELETED' ? undefined : trimFact(kind, object));
    }
  } catch (error) {
    if (!ending.signal.aborted || deadline.aborted) throw error;
  } finally {
    deadline.removeEventListener('abort', end);
    clearTimeout(quiet);
    clearTimeout(longest);
  }
  return changes;
}
