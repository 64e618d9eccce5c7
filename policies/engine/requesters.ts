// Who sends a request. Anyone can write an ownerReferences field, so only the sender is trusted.
import { matchesGlob } from '../model/glob.js';
import type { KubeObject } from '../model/kubernetes.js';
import { controllerOf } from '../model/objects.js';
import type { CompiledRule } from './rule.js';
import { isKind, ROLLOUT, WORKLOAD_KINDS } from './kinds.js';
import type { Request } from './rule.js';

const SERVICE_ACCOUNT = 'system:serviceaccount:';
const CONTROLLER_MANAGER = 'system:kube-controller-manager';

export const KUBELET_USER_PREFIX = 'system:node:';

/** Kubernetes' own controllers. Other accounts in kube-system are not among them: some are people's. */
export const KUBERNETES_USERS: readonly string[] = [
  CONTROLLER_MANAGER,
  'system:kube-scheduler',
  'system:apiserver',
  ...[
    'attachdetach-controller',
    'certificate-controller',
    'clusterrole-aggregation-controller',
    'cronjob-controller',
    'daemon-set-controller',
    'deployment-controller',
    'disruption-controller',
    'endpoint-controller',
    'endpointslice-controller',
    'endpointslicemirroring-controller',
    'ephemeral-volume-controller',
    'expand-controller',
    'generic-garbage-collector',
    'horizontal-pod-autoscaler',
    'job-controller',
    'kube-scheduler',
    'legacy-service-account-token-cleaner',
    'namespace-controller',
    'node-controller',
    'persistent-volume-binder',
    'pod-garbage-collector',
    'pv-protection-controller',
    'pvc-protection-controller',
    'replicaset-controller',
    'replication-controller',
    'resource-claim-controller',
    'resourcequota-controller',
    'root-ca-cert-publisher',
    'service-account-controller',
    'service-cidrs-controller',
    'service-controller',
    'statefulset-controller',
    'ttl-after-finished-controller',
  ].map((name) => `${SERVICE_ACCOUNT}kube-system:${name}`),
];

const KUBERNETES_USER_SET = new Set(KUBERNETES_USERS);

export function isFromKubernetes({ userInfo }: Request): boolean {
  const username = userInfo?.username ?? '';
  return KUBERNETES_USER_SET.has(username) || username.startsWith(KUBELET_USER_PREFIX);
}

export function isFromServiceAccount({ userInfo }: Request): boolean {
  return userInfo?.username?.startsWith(SERVICE_ACCOUNT) ?? false;
}

/** The account of Argo Rollouts' controller in its own manifests and chart. */
export const ARGO_ROLLOUTS_USER = `${SERVICE_ACCOUNT}argo-rollouts:argo-rollouts`;

/** A ReplicaSet that names a Rollout as its owner, and that no person sends. */
export function isOfRollout(request: Request): boolean {
  const { object, userInfo } = request;
  if (object.kind !== 'ReplicaSet' || !isKind(controllerOf(object) ?? {}, ROLLOUT)) return false;
  return !userInfo || isFromServiceAccount(request) || isFromKubernetes(request);
}

/** The Rollout was judged. Refusing its ReplicaSet would stop a release where nobody sees why. */
export function isFromArgoRollouts(request: Request): boolean {
  return request.userInfo?.username === ARGO_ROLLOUTS_USER && isOfRollout(request);
}

/** Flux or Argo CD, by the sender's own word. Nothing but a warning in place of an early denial may rest on it. */
export function isFromGitOps({ fieldManager }: Request): boolean {
  return fieldManager === 'kustomize-controller' || fieldManager === 'argocd-controller';
}

export function breaksGlass({ userInfo }: Request, { breakGlass }: CompiledRule): boolean {
  if (!breakGlass || !userInfo) return false;
  const { users = [], groups = [] } = breakGlass;
  return users.includes(userInfo.username ?? '') || groups.some((group) => userInfo.groups?.includes(group));
}

export function isFromTrustedOperator(request: Request, rule: CompiledRule): boolean {
  if (!isFromServiceAccount(request)) return false;
  const account = (request.userInfo?.username ?? '').slice(SERVICE_ACCOUNT.length).replace(':', '/');
  return rule.trustedOperators.some(({ serviceAccount }) => matchesGlob(serviceAccount, account));
}

/** For objects that are already stored, where there is no request: their owner is all there is to go by. */
export function isOwnedByKubernetes(object: KubeObject): boolean {
  const owner = controllerOf(object);
  if (!owner) return false;
  return owner.kind === 'Node' || WORKLOAD_KINDS.some((kind) => kind.templatePath && isKind(owner, kind));
}

export function isOwnedByTrustedOperator(object: KubeObject, rule: CompiledRule): boolean {
  const kind = controllerOf(object)?.kind ?? '';
  return rule.trustedOperators.some(({ ownerKinds }) => ownerKinds?.includes(kind));
}

/** The request with which Kubernetes would make this object for its workload. */
export function createdByKubernetes(object: KubeObject): Request {
  return { operation: 'CREATE', object, userInfo: { username: CONTROLLER_MANAGER } };
}

/** The request that would make a stored object again. */
export function recreationOf(object: KubeObject): Request {
  return isOwnedByKubernetes(object) ? createdByKubernetes(object) : { operation: 'CREATE', object };
}
