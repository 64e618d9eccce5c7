import type { Cluster } from './cluster.js';

/** The kubeconfig of a user who may do nothing but list these resources: everywhere, or in one namespace. */
export async function listerOf(
  cluster: Cluster,
  name: string,
  resources: string[],
  onlyIn?: string,
): Promise<string> {
  const apiVersion = 'rbac.authorization.k8s.io/v1';
  await cluster.apply([
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace: 'default' } },
    {
      apiVersion,
      kind: 'ClusterRole',
      metadata: { name },
      rules: [{ apiGroups: ['*'], resources, verbs: ['list'] }],
    },
    {
      apiVersion,
      kind: onlyIn ? 'RoleBinding' : 'ClusterRoleBinding',
      metadata: { name, namespace: onlyIn },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name },
      subjects: [{ kind: 'ServiceAccount', name, namespace: 'default' }],
    },
  ]);
  const token = await cluster.kubectl(['create', 'token', name, '-n', 'default']);
  return cluster.plane.writeKubeconfig(name, token.trim());
}
