import { NO_GUARDRAILS } from '../../../policies/engine/guardrails.js';
import { catalogFor } from '../../../policies/model/catalog/catalog.js';
import { embeddedMarket, zonesNamedBy } from '../../../policies/model/catalog/embedded.js';
import type { Catalog, Market } from '../../../policies/model/catalog/types.js';
import type { KubeObject } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { LIMITS } from '../../../policies/model/limits.js';
import { conditionOf, groupOf, nameOf } from '../../../policies/model/objects.js';
import { isEc2Pool } from '../../../policies/model/pools.js';
import { labelValue } from '../../../policies/model/requirements.js';
import { groupBy } from '../collections.js';
import type { Snapshot } from './snapshot.js';

type Launchers = Pick<Snapshot, 'nodePools' | 'nodeClasses' | 'nodes'>;

/**
 * A snapshot of objects from files or a dump, priced by `market` or else by the embedded catalog.
 * A pool whose node class is not among them gets an AL2023 class with default settings.
 */
export function snapshotOf(
  objects: Iterable<KubeObject>,
  overrides: Partial<Snapshot> = {},
  market?: Market,
): Snapshot {
  const byKind = groupBy(objects, (object) => `${groupOf(object)}/${object.kind}`);
  const all = <Kind extends KubeObject>(kind: string): Kind[] => (byKind.get(kind) ?? []) as Kind[];
  const launchers: Launchers = {
    nodePools: all('karpenter.sh/NodePool'),
    nodeClasses: all('karpenter.k8s.aws/EC2NodeClass'),
    nodes: all('/Node'),
    ...overrides,
  };
  return {
    now: 0,
    pods: all('/Pod'),
    nodeClaims: all('karpenter.sh/NodeClaim'),
    daemonSets: all('apps/DaemonSet'),
    namespaces: all('/Namespace'),
    pdbs: all('policy/PodDisruptionBudget'),
    pvcs: all('/PersistentVolumeClaim'),
    volumes: all('/PersistentVolume'),
    storageClasses: all('storage.k8s.io/StorageClass'),
    csiNodes: all('storage.k8s.io/CSINode'),
    catalogs: overrides.catalogs ?? catalogsOf(launchers, market ?? embeddedMarket(zonesIn(launchers))),
    unavailable: new Set(),
    pausedPools: new Map(),
    nominations: new Map(),
    guardrails: NO_GUARDRAILS,
    ...launchers,
  };
}

function zonesIn({ nodePools, nodeClasses, nodes }: Launchers): string[] {
  return [
    ...nodePools.filter(isEc2Pool).flatMap((pool) => zonesNamedBy(pool).slice(0, LIMITS.poolZones.most)),
    ...nodeClasses.flatMap(({ status }) => status?.subnets?.map(({ zone }) => zone) ?? []),
    ...nodes.flatMap(({ metadata }) => labelValue(metadata.labels, LABEL.zone) ?? []),
  ];
}

function catalogsOf({ nodePools, nodeClasses }: Launchers, market: Market): Map<string, Catalog> {
  const catalogs = new Map<string, Catalog>();
  for (const pool of nodePools.filter(isEc2Pool)) {
    const { name } = pool.spec.template.spec.nodeClassRef;
    const nodeClass = nodeClasses.find((candidate) => nameOf(candidate) === name);
    const isBroken = nodeClass && conditionOf(nodeClass, 'Ready')?.status === 'False';
    if (!isBroken) catalogs.set(name, catalogFor(market, nodeClass));
  }
  return catalogs;
}
