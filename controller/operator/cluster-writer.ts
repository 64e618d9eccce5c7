// The one port through which controllers change the cluster. Only events go around it.
import { type EvictionResult, type KubeClient, RESOURCES } from '../../kube/index.js';
import type { KubeObject, Pod } from '../../policies/model/kubernetes.js';
import type { Caches } from './state/caches.js';

/** A JSON merge patch. One that has a `status` goes to that subresource. */
export interface MergePatch {
  metadata?: object;
  spec?: object;
  status?: object;
}

/** An object's `kind` says where it goes. What a write returns is in the caches at once, for the next plan. */
export interface ClusterWriter {
  create<T extends KubeObject>(object: T): Promise<T>;
  mergePatch<T extends KubeObject>(object: T, changes: MergePatch): Promise<T>;
  /** Never deletes a later object of the same name. Returns the object while a finalizer keeps it. */
  delete<T extends KubeObject>(object: T, gracePeriodSeconds?: number): Promise<T | undefined>;
  /** `blocked` is a PDB's or a webhook's verdict. Throttling throws. */
  evict(pod: Pod): Promise<EvictionResult>;
  /** Creates a ConfigMap that has no `resourceVersion`, and replaces one whose version is current. */
  saveConfigMap<T extends KubeObject>(configMap: T): Promise<T>;
  /** Creates or overwrites a ConfigMap, whatever its version. */
  applyConfigMap<T extends KubeObject>(configMap: T): Promise<T>;
}

export function apiServerWriter(client: KubeClient, caches: Caches): ClusterWriter {
  const recorded = <T extends KubeObject | undefined>(written: T): T => {
    if (written) caches.cacheOf(written).record(written);
    return written;
  };
  return {
    create: (object) => client.create(caches.cacheOf(object).resource, object).then(recorded),
    mergePatch<T extends KubeObject>(object: T, changes: MergePatch) {
      const options = { subresource: changes.status && 'status' };
      return client
        .mergePatch<T>(caches.cacheOf(object).resource, object.metadata, changes, options)
        .then(recorded);
    },
    delete<T extends KubeObject>(object: T, gracePeriodSeconds?: number) {
      const options = { uid: object.metadata.uid, gracePeriodSeconds };
      return client.delete<T>(caches.cacheOf(object).resource, object.metadata, options).then(recorded);
    },
    evict: ({ metadata }) => client.evict(metadata, { uid: metadata.uid, throwsIfThrottled: true }),
    saveConfigMap: (configMap) =>
      client[configMap.metadata.resourceVersion ? 'replace' : 'create'](RESOURCES.configMaps, configMap),
    applyConfigMap: (configMap) => client.apply(RESOURCES.configMaps, configMap),
  };
}

const unchanged = <T>(object: T): Promise<T> => Promise.resolve(object);

/** Observe mode's writer. It has no client, so nothing that a controller asks for can reach the cluster. */
export const DISCARDING_WRITER: ClusterWriter = {
  create: unchanged,
  mergePatch: unchanged,
  delete: unchanged,
  evict: () => Promise.resolve('blocked'),
  saveConfigMap: unchanged,
  applyConfigMap: unchanged,
};
