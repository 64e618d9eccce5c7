/** The little that this package needs to know of an object. Callers bring their own, richer types. */
export interface ApiObject {
  apiVersion?: string;
  kind?: string;
  metadata?: KubeMetadata;
}

export interface KubeMetadata {
  name?: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
}

/** Names an object. An object's own `metadata` will do. */
export type ObjectName = Pick<KubeMetadata, 'name' | 'namespace'>;

export interface ListPage<T> {
  metadata: { resourceVersion: string; continue?: string };
  items: T[];
}

export type WatchEvent<T> =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; object: T }
  | { type: 'ERROR'; object: { code?: number } };

/** `namespace/name`, or `name` for a cluster-scoped object. */
export function objectKey({ namespace, name = '' }: ObjectName): string {
  return namespace ? `${namespace}/${name}` : name;
}
