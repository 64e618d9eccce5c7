import {
  isForbidden,
  isNotFound,
  isServed,
  KubeClient,
  type KubeconfigChoice,
  type Resource,
} from '../../kube/index.js';
import type { Manifest } from './objects.js';

export interface ClusterInput {
  objects: Manifest[];
  /** Kinds that the user may not list. Nothing is known of them. */
  forbidden: string[];
  /** Kinds that the cluster does not serve, so it has none of them. */
  absent: string[];
}

/** Runs `use` with a client that refuses to write, and closes it. */
export async function withReadOnlyClient<T>(
  choice: KubeconfigChoice,
  use: (client: KubeClient) => Promise<T>,
): Promise<T> {
  const client = await KubeClient.connect(choice);
  const guard = (): void => {
    throw new Error('this command never writes to the cluster');
  };
  try {
    return await use(client.with({ guard }));
  } finally {
    client.close();
  }
}

export interface ReadOptions {
  /** Namespaced objects come only from here. */
  namespace?: string;
  /** Applied as the objects arrive, so that what is not wanted takes no memory. */
  keep?: (object: Manifest) => boolean;
  /** Likewise, for the parts of an object. */
  trim?: (object: Manifest) => Manifest;
  fieldSelector?: string;
}

/** Every object of these resources, in their order. */
export async function listClusterObjects(
  client: KubeClient,
  resources: Resource[],
  options: ReadOptions = {},
): Promise<ClusterInput> {
  const input: ClusterInput = { objects: [], forbidden: [], absent: [] };
  const read = async (resource: Resource): Promise<Manifest[]> => {
    try {
      return await listTrimmed(client, resource, options);
    } catch (error) {
      if (!isForbidden(error) && !isNotFound(error)) throw error;
      // The API server checks permission first, so it forbids even a kind that it does not have.
      const isThere = isForbidden(error) && (await isServed(client, resource).catch(() => true));
      (isThere ? input.forbidden : input.absent).push(resource.kind);
      return [];
    }
  };
  const objects = (await Promise.all(resources.map(read))).flat();
  return { objects, forbidden: input.forbidden.sort(), absent: input.absent.sort() };
}

/** The field lists in `managedFields` are half of an object, and nothing reads them. Their managers stay. */
async function listTrimmed(
  client: KubeClient,
  resource: Resource,
  { namespace, fieldSelector, keep = () => true, trim = (object) => object }: ReadOptions,
): Promise<Manifest[]> {
  type Stored = Manifest & { metadata: { managedFields?: { fieldsV1?: unknown }[] } };
  const objects: Manifest[] = [];
  for await (const { items } of client.batches<Stored>(resource, { namespace, fieldSelector })) {
    for (const entry of items.flatMap(({ metadata }) => metadata.managedFields ?? [])) delete entry.fieldsV1;
    objects.push(...items.filter(keep).map(trim));
  }
  return objects;
}
