import { ignoreNotFound, type KubeClient } from './client.js';
import { isConflict, isForbidden } from './errors.js';
import { apiVersionOf, groupPath, namespacedResource, RESOURCES, type Resource } from './resources.js';

interface ResourceList {
  resources: { name: string; kind: string; namespaced: boolean }[];
}

interface GroupList {
  groups: { name: string; preferredVersion: { groupVersion: string } }[];
}

/** The resources of one group and version, without subresources. Empty if it is not served. */
async function resourcesOf(client: KubeClient, apiVersion: string): Promise<Resource[]> {
  const list = await client
    .call<ResourceList>({ method: 'GET', path: groupPath(apiVersion) })
    .catch(ignoreNotFound);
  return (list?.resources ?? [])
    .filter(({ name }) => !name.includes('/'))
    .map(({ name, kind, namespaced }) => ({ ...namespacedResource(apiVersion, kind, name), namespaced }));
}

export async function isServed(client: KubeClient, resource: Resource): Promise<boolean> {
  return (await resourcesOf(client, apiVersionOf(resource))).some(({ plural }) => plural === resource.plural);
}

/** Every resource that the cluster serves, at its preferred version. A group that is down is left out. */
export async function discoverResources(client: KubeClient): Promise<Resource[]> {
  const { groups } = await client.call<GroupList>({ method: 'GET', path: '/apis' });
  const apiVersions = ['v1', ...groups.map((group) => group.preferredVersion.groupVersion)];
  const lists = await Promise.all(
    apiVersions.map((apiVersion) => resourcesOf(client, apiVersion).catch(() => [])),
  );
  return lists.flat();
}

/** For a server run from outside the cluster. An installed one has its namespace, and no right to make one. */
export async function ensureNamespace(client: KubeClient, name: string): Promise<void> {
  try {
    if (await client.get(RESOURCES.namespaces, { name })) return;
    await client.create(RESOURCES.namespaces, { metadata: { name } });
  } catch (error) {
    if (!isConflict(error) && !isForbidden(error)) throw error;
  }
}
