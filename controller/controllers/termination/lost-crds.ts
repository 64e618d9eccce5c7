// Deleting the NodeClaim CRD deletes every NodeClaim, and so does deleting that of their owners, the NodePools.
// Nothing could replace their nodes, so those are kept, with no NodeClaim, until a user deletes them.
import { ApiError, isForbidden, isNotFound, type Resource, RESOURCES } from '../../../kube/index.js';
import { SECOND } from '../../../policies/model/duration.js';
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { KubeObject, Node } from '../../../policies/model/kubernetes.js';
import { createdAt, isDeleting, nameOf } from '../../../policies/model/objects.js';
import type { Context } from '../../operator/context.js';
import { patch } from '../../operator/writes.js';
import { NO_LOAD_BALANCERS, setDisruptedTaint } from './actions.js';

const KEPT_LABEL = 'banister.dev/kept';
const RECHECK = 5 * SECOND;
/** What a CRD's deletion does to the API server's answers shows by then. */
const TIME_TO_SHOW = 5 * SECOND;

interface Crds {
  /** The kind whose CRD is missing, or is being deleted. */
  lost?: string;
  /** When each was made. Absent if the controller may not read CRDs. */
  madeAt?: { nodeClaims: number; nodePools: number };
}

export async function readCrds(context: Context): Promise<Crds> {
  const read = ({ plural, group }: Resource): Promise<KubeObject | undefined> =>
    context.reader.get(RESOURCES.customResourceDefinitions, { name: `${plural}.${group}` });
  try {
    const [claims, pools] = await Promise.all([read(RESOURCES.nodeClaims), read(RESOURCES.nodePools)]);
    if (!claims || isDeleting(claims)) return { lost: 'NodeClaim' };
    if (!pools || isDeleting(pools)) return { lost: 'NodePool' };
    return { madeAt: { nodeClaims: createdAt(claims), nodePools: createdAt(pools) } };
  } catch (error) {
    if (!isForbidden(error)) throw error;
    return { lost: await inferLost(context) };
  }
}

/** A NodeClaim with no name is never stored, and the refusal says whether any could be. */
async function inferLost({ writer, reader }: Context): Promise<string | undefined> {
  const nameless = { apiVersion: 'karpenter.sh/v1', kind: 'NodeClaim', metadata: {} };
  const refusal = await writer.create(nameless).catch((error: unknown) => error);
  if (!(refusal instanceof ApiError) || refusal.code === 429 || refusal.code >= 500) throw refusal;
  if (isNotFound(refusal) || refusal.message.includes('definition is terminating')) return 'NodeClaim';
  // Its pools would be gone by now, and the CRD with them.
  return reader.list(RESOURCES.nodePools).then(
    () => undefined,
    (error: unknown) => (isNotFound(error) ? 'NodePool' : Promise.reject(error as Error)),
  );
}

export class CrdCheck {
  private last?: { at: number; deleting: Set<string | undefined>; crds: Promise<Crds> };

  constructor(private readonly context: Context) {}

  /** Judges a NodeClaim or a Node that is being deleted. `lost` is the kind whose CRD's deletion keeps it. */
  async judge(object: NodeClaim | Node): Promise<{ lost?: string; isEarly?: boolean }> {
    const { state, now } = this.context;
    const { uid, ownerReferences, deletionTimestamp = '' } = object.metadata;
    // A CRD is marked before its objects are, so a read that starts after their deletion was seen cannot miss it.
    if (!this.last?.deleting.has(uid) || now() - this.last.at >= RECHECK) {
      const deleting = [...state.nodeClaims.list(), ...state.nodes.list()].filter(isDeleting);
      const uids = new Set(deleting.map(({ metadata }) => metadata.uid));
      this.last = { at: now(), deleting: uids, crds: readCrds(this.context) };
    }
    const { at, crds } = this.last;
    const { lost, madeAt } = await crds.catch((error: unknown) => {
      this.last = undefined;
      throw error;
    });
    if (lost || !madeAt) return { lost, isEarly: at < Date.parse(deletionTimestamp) + TIME_TO_SHOW };
    // The garbage collector may come to a NodeClaim only after its owner's CRD is back.
    const owner = ownerReferences?.find(({ kind }) => kind === 'NodePool');
    const isOrphan = owner && !state.nodePools.list().some(({ metadata }) => metadata.uid === owner.uid);
    return isOrphan && createdAt(object) < madeAt.nodePools ? { lost: 'NodePool' } : {};
  }
}

export function isKept({ metadata }: Node): boolean {
  return metadata.labels?.[KEPT_LABEL] !== undefined;
}

/** With no owner, the Node outlasts its NodeClaim. A drain that the user did not ask for is undone. */
export async function keepNode(context: Context, node: Node, lost: string): Promise<void> {
  if (isKept(node)) return;
  const ownerReferences = node.metadata.ownerReferences?.filter(({ kind }) => kind !== 'NodeClaim');
  const freed = await patch(context, node, { metadata: { ownerReferences } });
  const wasOurs = node.metadata.labels?.[NO_LOAD_BALANCERS] === 'karpenter';
  await setDisruptedTaint(context, freed, false, {
    [KEPT_LABEL]: 'true',
    ...(wasOurs && { [NO_LOAD_BALANCERS]: null }),
  });
  const message = `the ${lost} CRD was deleted, so the node is kept with no NodeClaim. Delete the Node to replace it.`;
  context.events.warning(node, 'NodeKept', message);
  context.logger.error({ node: nameOf(node) }, message);
}
