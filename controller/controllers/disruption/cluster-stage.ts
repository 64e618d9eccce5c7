// The stage of a real cluster.
import { ignoreNotFound, isConflict, RESOURCES } from '../../../kube/index.js';
import type { KubeObject, Node, Pod } from '../../../policies/model/kubernetes.js';
import { nameOf } from '../../../policies/model/objects.js';
import { DISRUPTED_TAINT, isSameTaint } from '../../../policies/model/taints.js';
import { createNodeClaim, deleteNodeClaim } from '../../operator/node-claims.js';
import type { Context } from '../../operator/context.js';
import { runWork } from '../../operator/running.js';
import { patch, patchUnlocked } from '../../operator/writes.js';
import { LEDGER_NAME, type LedgerData, ledgerData, parseLedger } from '../../plan/disruption/ledger.js';
import { reporterFor } from './reporter.js';
import type { Stage } from './stage.js';
import { isTainted } from './sweep.js';

export function clusterStage(context: Context): Stage {
  const { reader, writer, state, signal, now, timings, exclusively } = context;
  return {
    ...{ now, timings, exclusively },
    ...ledgerStore(context),
    ...reporterFor(context),
    snapshot: () => state.snapshot(),
    deployments: () => state.deployments.list(),
    claim: (name) => state.nodeClaims.get(name),
    nodeOf: (claim) => state.nodeOf(claim),
    podsOn: state.podsOn,
    fetchPodsOn: (name) => reader.list<Pod>(RESOURCES.pods, { fieldSelector: `spec.nodeName=${name}` }),
    run: (work) => runWork(work, signal),
    setTainted: (node, wanted) => setTainted(context, node, wanted),
    createClaim: async (launch, reason) => void (await createNodeClaim(context, launch, reason)),
    deleteClaim: (claim, reason) => deleteNodeClaim(context, claim, reason),
    annotateClaim: async (claim, annotations) =>
      void (await patchUnlocked(context, claim, { metadata: { annotations } })),
    relabelPod: async (pod, metadata) => void (await patchUnlocked(context, pod, { metadata })),
    evict: async (pod) => (await writer.evict(pod)) !== 'blocked',
  };
}

/** Kubelets write to their nodes often, so a conflict is tried again at once. */
async function setTainted(context: Context, node: Node, wanted: boolean, triesLeft = 3): Promise<void> {
  if (isTainted(node) === wanted) return;
  const others = node.spec?.taints?.filter((taint) => !isSameTaint(taint, DISRUPTED_TAINT)) ?? [];
  try {
    await patch(context, node, {
      spec: { taints: wanted ? [...others, DISRUPTED_TAINT] : others },
    });
  } catch (error) {
    if (!isConflict(error) || triesLeft === 0) return ignoreNotFound(error);
    const fresh = await context.reader.get<Node>(RESOURCES.nodes, { name: nameOf(node) });
    if (fresh && fresh.metadata.uid === node.metadata.uid)
      await setTainted(context, fresh, wanted, triesLeft - 1);
  }
}

/** Writes are locked by version, so a leader that was deposed cannot overwrite its successor's. */
function ledgerStore({ reader, writer, namespace }: Context): Pick<Stage, 'readLedger' | 'writeLedger'> {
  const name = { name: LEDGER_NAME, namespace };
  let resourceVersion: string | undefined;
  return {
    async readLedger() {
      const stored = await reader.get<KubeObject & LedgerData>(RESOURCES.configMaps, name);
      resourceVersion = stored?.metadata.resourceVersion;
      return parseLedger(stored);
    },
    async writeLedger(ledger) {
      const configMap = { metadata: { ...name, resourceVersion }, ...ledgerData(ledger) };
      const written = await writer.saveConfigMap(configMap);
      resourceVersion = written.metadata.resourceVersion;
    },
  };
}
