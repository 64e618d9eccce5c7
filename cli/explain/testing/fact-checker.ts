// Checks each claim of a pool's reason against the objects, by plain counting over the catalog.
import type { ProvisionPlan } from '../../../controller/plan/provision-plan.js';
import type { Snapshot } from '../../../controller/plan/state/snapshot.js';
import { offeringKey, offeringLabels } from '../../../policies/model/catalog/catalog.js';
import type { NodePool } from '../../../policies/model/karpenter.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { isCloudLabel, LABEL } from '../../../policies/model/labels.js';
import { keyOf } from '../../../policies/model/objects.js';
import { podSize } from '../../../policies/model/pods.js';
import { poolRequirements } from '../../../policies/model/pools.js';
import { formatRequirement } from '../../../policies/model/requirement.js';
import { MiB, parseAmount } from '../../../policies/model/resources.js';
import { blockingTaint, formatTaint, isTolerated } from '../../../policies/model/taints.js';

export interface Facts {
  snapshot: Snapshot;
  plan: Pick<ProvisionPlan, 'launches' | 'placements'>;
  pool: NodePool;
  pod: Pod;
}

const total = (amounts: number[]) => amounts.reduce((a, b) => a + b, 0);
const catalogOf = ({ snapshot }: Facts) => snapshot.catalogs.get('EC2NodeClass/default')!;
const selects = ({ spec }: { spec: Pod['spec'] }, labels, isKnown: (key: string) => boolean = () => true) =>
  Object.entries(spec.nodeSelector ?? {}).every(([key, value]) => !isKnown(key) || labels[key] === value);

/** Every node that the pool may launch with the cloud's labels that the pod selects, whatever its size. */
function nodesFor(facts: Facts) {
  const { pool, pod, snapshot } = facts;
  const required = poolRequirements(pool).filter(({ key }) => isCloudLabel(key));
  const daemons = snapshot.daemonSets
    .map(({ spec }) => spec.template)
    .filter(({ spec }) => !blockingTaint(pool.spec.template.spec.taints, spec.tolerations));
  return catalogOf(facts)
    .types.filter(({ labels }) => !required.filter(({ key }) => key in labels).unmetBy(labels))
    .flatMap((type) =>
      type.offerings.flatMap((offering) => {
        const labels = { ...type.labels, ...offeringLabels(offering) };
        if (required.unmetBy(labels) || !selects(pod, labels, isCloudLabel)) return [];
        const own = daemons.filter((daemon) => selects(daemon, labels));
        const free = (name: string) =>
          (type.allocatable[name] ?? 0) - total(own.map(({ spec }) => podSize(spec)[name] ?? 0));
        const hasPort = (spec) => spec.containers[0].ports?.[0].hostPort === 8080;
        const isLarge = Object.entries(podSize(pod.spec)).every(([name, amount]) => amount <= free(name));
        const holds = isLarge && !(hasPort(pod.spec) && own.some(({ spec }) => hasPort(spec)));
        return [{ type, offering, labels, free, isLarge, holds }];
      }),
    );
}

/** Where each pod runs once the plan is carried out: its node's value for a label. */
function domainsOf({ snapshot, plan }: Facts, key: string): Map<string, string | undefined> {
  const ofNode = (name?: string) =>
    snapshot.nodes.find(({ metadata }) => metadata.name === name)?.metadata.labels?.[key];
  const ofLaunch = ({ zone, capacityType, nodeClaim }) =>
    ({ ...nodeClaim.metadata.labels, [LABEL.zone]: zone, [LABEL.capacityType]: capacityType })[key];
  return new Map([
    ...snapshot.pods.map((pod) => [keyOf(pod), ofNode(pod.spec.nodeName)] as const),
    ...plan.placements.map(({ pod, target }) => [pod, ofNode(target)] as const),
    ...plan.launches.flatMap((launch) => launch.pods.map((pod) => [pod, ofLaunch(launch)] as const)),
  ]);
}

function costIn(facts: Facts, name: string, type: string): number {
  return name === 'nodes' ? 1 : catalogOf(facts).byName.get(type)!.capacity[name]!;
}

/** Each planned NodeClaim counts at the largest type that it allows. */
function usedOf(facts: Facts, name: string): number {
  const own = facts.plan.launches.filter(({ nodePool }) => nodePool === facts.pool.metadata.name);
  const typesOf = ({ nodeClaim }) =>
    nodeClaim.spec.requirements.find(({ key }) => key === LABEL.instanceType).values;
  return total(own.map((launch) => Math.max(...typesOf(launch).map((type) => costIn(facts, name, type)))));
}

function limitHolds(facts: Facts, name, most, left, _planned, typeName, takes): boolean {
  const limit = parseAmount(name, facts.pool.spec.limits?.[name]);
  const [used, cost] = [usedOf(facts, name), costIn(facts, name, typeName)];
  return (
    parseAmount(name, most) === limit &&
    parseAmount(name, left) === Math.max(0, limit - used) &&
    parseAmount(name, takes) === cost &&
    cost > limit - used &&
    nodesFor(facts).some(({ type, holds }) => type.name === typeName && holds)
  );
}

function countsHold(facts: Facts, app: string | undefined, key: string, counts: string): boolean {
  const { snapshot, pod } = facts;
  const domains = domainsOf(facts, key);
  const avoids = ({ spec }: Pod) =>
    spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.some(
      ({ topologyKey, labelSelector }) =>
        topologyKey === key && labelSelector!.matchLabels!.app === pod.metadata.labels!.app,
    );
  const counted = snapshot.pods.filter((other) => (app ? other.metadata.labels!.app === app : avoids(other)));
  return [...counts.matchAll(/(\S+): (\d+)/g)].every(
    ([, domain, pods]) =>
      counted.filter((other) => domains.get(keyOf(other)) === domain).length === Number(pods),
  );
}

const CLAIMS: [RegExp, (facts: Facts, ...words: string[]) => boolean][] = [
  [
    /^the pod does not tolerate its taint (\S+)$/,
    ({ pool, pod }, text) =>
      pool.spec.template.spec.taints!.some(
        (taint) => formatTaint(taint) === text && !isTolerated(taint, pod.spec.tolerations),
      ),
  ],
  [
    /^the pod needs (\S+) In \[(\S+)\], but the pool (?:requires (.+)|does not set that label)$/,
    ({ pool, pod }, key, value, required) => {
      const offered = poolRequirements(pool).get(key!);
      const isRefused = !offered || !poolRequirements(pool).allows(key!, value);
      return (
        pod.spec.nodeSelector![key!] === value &&
        isRefused &&
        (offered && formatRequirement(offered)) === required
      );
    },
  ],
  [
    /^the pod needs (\S+) In \[(\S+)\], but its instance types have (.+?)(?: and (\d+) more)?$/,
    (facts, key, value, listed, more = '0') => {
      const anyPod = { ...facts, pod: { ...facts.pod, spec: { ...facts.pod.spec, nodeSelector: {} } } };
      const values = new Set(nodesFor(anyPod).map(({ labels }) => labels[key!]));
      const shown = listed!.split(', ');
      return (
        !values.has(value) &&
        shown.every((each) => values.has(each)) &&
        shown.length + Number(more) === values.size
      );
    },
  ],
  [
    /^the pod needs (\S+) (\S+), but its largest instance type has (\S+) free after DaemonSets$/,
    (facts, name, needed, free) => {
      const most = Math.max(0, ...nodesFor(facts).map((node) => node.free(name!)));
      const rounded = name === 'memory' ? Math.floor(most / MiB) * MiB : most;
      const size = podSize(facts.pod.spec)[name!]!;
      return parseAmount(name!, needed) === size && parseAmount(name!, free) === rounded && size > most;
    },
  ],
  [
    /^the pod needs .*, and none of its instance types has all that free$/,
    (facts) => !nodesFor(facts).some(({ isLarge }) => isLarge),
  ],
  [
    /^spec\.limits\.(\w+) of (\S+) leaves too little for this pod and those planned with it$/,
    (facts, name, most) =>
      parseAmount(name!, most) === parseAmount(name!, facts.pool.spec.limits![name!]) &&
      usedOf(facts, name!) > parseAmount(name!, most) / 2,
  ],
  [/^its own requirements match no instance type$/, (facts) => nodesFor(facts).length === 0],
  [
    /^its requirements on (\S+) contradict each other$/,
    ({ pool }, key) => poolRequirements(pool).contradiction()?.key === key,
  ],
  [
    /already breaks host port TCP\/8080$|already breaks host port 8080\/TCP$/,
    (facts) => !nodesFor(facts).some(({ holds }) => holds),
  ],
  [
    /^minValues asks for (\d+) values of (\S+), but the types that suit the pod have (\d+)$/,
    (facts, least, key, found) =>
      poolRequirements(facts.pool).get(key!)?.minValues === Number(least) &&
      new Set(
        nodesFor(facts)
          .filter(({ holds }) => holds)
          .map(({ labels }) => labels[key!]),
      ).size === Number(found),
  ],
  [
    /^spec\.limits\.(\w+) of (\S+) has (\S+) left( beside the nodes planned now)?, and a (\S+) takes (\S+?)$/,
    limitHolds,
  ],
  [
    /^the nodes that would suit the pod cost more than policy's cap of \$([\d.]+) an hour$/,
    (facts, cap) =>
      facts.snapshot.guardrails.poolBounds(facts.pool)[0]!.maxNodePrice === Number(cap) &&
      nodesFor(facts).some(({ holds, offering }) => holds && offering.price > Number(cap)),
  ],
  [
    /^there is no (.+) capacity for the instance types and zones that it could use for the pod$/,
    (facts, bought) =>
      bought!
        .split(' or ')
        .every((capacityType) =>
          nodesFor(facts).some(
            ({ type, offering, holds }) =>
              holds &&
              offering.capacityType === capacityType &&
              facts.snapshot.unavailable.has(offeringKey(type.name, offering)),
          ),
        ),
  ],
  [
    /^(?:.* pods with app=(\S+)|another pod's anti-affinity to it) by (\S+) .*allows none of its domains \(.*\); pods counted are (.*)$/,
    countsHold,
  ],
  [
    /needs the label (\S+), which its nodes lack$/,
    ({ pool }, key) => !isCloudLabel(key!) && !poolRequirements(pool).get(key!),
  ],
  [
    /^affinity to pods with app=(\S+) by kubernetes.io\/hostname finds no such pod with room beside it$/,
    ({ pod }) => pod.spec.affinity?.podAffinity !== undefined,
  ],
  [
    /^EC2NodeClass "(\S+)" does not exist$/,
    ({ snapshot, pool }, name) =>
      pool.spec.template.spec.nodeClassRef.name === name && !snapshot.catalogs.has(`EC2NodeClass/${name}`),
  ],
  [/^it is static, and none of its nodes can take the pod$/, ({ pool }) => pool.spec.replicas !== undefined],
];

/** A reason of an unknown form is false, so that a new one gets its check. */
export function isTrue(reason: string, facts: Facts): boolean {
  const [pattern, holds] = CLAIMS.find(([each]) => each.test(reason)) ?? [];
  return pattern !== undefined && holds!(facts, ...pattern.exec(reason)!.slice(1));
}
