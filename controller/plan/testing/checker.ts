// Checks a plan by brute force. It imports only types and the catalog's facts, so that a fault in the
// planner or in the model cannot hide itself. It knows the constraints that mixes.ts uses.
import type { Catalog } from '../../../policies/model/catalog/types.js';
import type {
  Labels,
  Pod,
  PodAffinityTerm,
  PodSpec,
  Taint,
  TopologySpreadConstraint,
} from '../../../policies/model/kubernetes.js';
import type { PlannedNodeClaim, ProvisionPlan } from '../provision-plan.js';
import type { Mix } from './mixes.js';

interface Machine {
  name: string;
  labels: Labels;
  taints: Taint[];
  allocatable: Record<string, number>;
  /** Without DaemonSet pods. */
  pods: Pod[];
}

const HOSTNAME = 'kubernetes.io/hostname';
const ZONE = 'topology.kubernetes.io/zone';
const TYPE = 'node.kubernetes.io/instance-type';
const CAPACITY = 'karpenter.sh/capacity-type';
const SCALES: Record<string, number> = { '': 1, m: 0.001, Mi: 2 ** 20, Gi: 2 ** 30 };

function amount(resource: string, text: string | number): number {
  const [, digits, suffix] = /^([\d.]+)(\D*)$/.exec(String(text))!;
  return Math.round(Number(digits) * SCALES[suffix!]! * (resource === 'cpu' ? 1000 : 1));
}

const key = ({ metadata }: Pod) => `${metadata.namespace}/${metadata.name}`;
const has = (labels: Labels | undefined, wanted: Labels | undefined) =>
  Object.entries(wanted ?? {}).every(([name, value]) => labels?.[name] === value);
const mayRunOn = (spec: PodSpec, { labels, taints }: Machine) =>
  has(labels, spec.nodeSelector) &&
  taints.every((taint) => spec.tolerations?.some((each) => !each.key || each.key === taint.key));

/** Every way in which the plan is wrong. */
export function faultsOf(mix: Mix, plan: ProvisionPlan, catalog: Catalog): string[] {
  const named = (names: string[]) => mix.pods.filter((pod) => names.includes(key(pod)));
  const existing = mix.nodes.map(({ metadata: { name = '', labels = {} }, status }): Machine => ({
    name,
    labels,
    taints: [],
    allocatable: Object.fromEntries(
      Object.entries(status!.allocatable!).map(([each, text]) => [each, amount(each, text)]),
    ),
    pods: [
      ...mix.pods.filter(({ spec }) => spec.nodeName === name),
      ...named(plan.placements.filter(({ target }) => target === name).map(({ pod }) => pod)),
    ],
  }));
  const machineOf = (
    launch: PlannedNodeClaim,
    index: number,
    { instanceType, zone, capacityType } = launch,
  ): Machine => {
    const type = catalog.byName.get(instanceType)!;
    const place = { [HOSTNAME]: `new-${index}`, [ZONE]: zone, [CAPACITY]: capacityType };
    const labels = { ...launch.nodeClaim.metadata.labels, ...type.labels, ...place };
    const taints = launch.nodeClaim.spec.taints ?? [];
    return {
      name: `new-${index} ${instanceType}`,
      labels,
      taints,
      allocatable: type.allocatable,
      pods: named(launch.pods),
    };
  };
  const machines = [...existing, ...plan.launches.map((launch, index) => machineOf(launch, index))];
  // The cloud may launch any option of a claim.
  const options = plan.launches.flatMap((launch, index) =>
    optionsOf(launch, catalog).map((option) => machineOf(launch, index, option)),
  );
  return [
    ...accountingFaults(mix, plan),
    ...[...machines, ...options].flatMap((machine) => nodeFaults(mix, machine)),
    ...machines.flatMap((machine) => machine.pods.flatMap((pod) => topologyFaults(pod, machine, machines))),
    ...poolFaults(mix, plan, catalog),
  ];
}

function optionsOf(launch: PlannedNodeClaim, catalog: Catalog): PlannedNodeClaim[] {
  const listed = (name: string) =>
    launch.nodeClaim.spec.requirements.find((each) => each.key === name)!.values!;
  return listed(TYPE).flatMap((instanceType) =>
    catalog.byName
      .get(instanceType)!
      .offerings.filter(
        ({ zone, capacityType }) => listed(ZONE).includes(zone) && listed(CAPACITY).includes(capacityType),
      )
      .map(({ zone, capacityType, price }) => ({
        ...launch,
        instanceType,
        zone,
        capacityType,
        pricePerHour: price,
      })),
  );
}

function accountingFaults({ pods }: Mix, plan: ProvisionPlan): string[] {
  const mentioned = [
    ...plan.launches.flatMap((launch) => launch.pods),
    ...plan.placements.map(({ pod }) => pod),
    ...plan.unschedulable.filter(({ reason }) => reason.length > 0).map(({ pod }) => pod),
  ];
  const times = (pod: Pod) => mentioned.filter((name) => name === key(pod)).length;
  return [
    ...pods
      .filter((pod) => times(pod) !== (pod.spec.nodeName ? 0 : 1))
      .map((pod) => `${key(pod)} is named ${times(pod)} times`),
    ...plan.launches.filter((launch) => launch.pods.length === 0).map(() => 'a node is launched for no pod'),
  ];
}

function nodeFaults({ daemonSets }: Mix, machine: Machine): string[] {
  if (machine.pods.every(({ spec }) => spec.nodeName)) return [];
  const daemons = daemonSets.map(({ spec }) => spec.template.spec).filter((spec) => mayRunOn(spec, machine));
  const containers = [...machine.pods.map(({ spec }) => spec), ...daemons].flatMap((spec) => spec.containers);
  const used = (resource: string) =>
    containers.reduce(
      (total, { resources }) =>
        total + amount(resource, resource === 'pods' ? 1 : resources!.requests![resource]!),
      0,
    );
  const ports = containers.flatMap((container) => container.ports?.map(({ hostPort }) => hostPort) ?? []);
  return [
    ...['cpu', 'memory', 'pods']
      .filter((each) => used(each) > machine.allocatable[each]!)
      .map((each) => `is overfull in ${each}`),
    ...(new Set(ports).size < ports.length ? ['uses a host port twice'] : []),
    ...machine.pods.filter(({ spec }) => !mayRunOn(spec, machine)).map((pod) => `does not suit ${key(pod)}`),
  ].map((fault) => `${machine.name} ${fault}`);
}

function topologyFaults(pod: Pod, home: Machine, machines: Machine[]): string[] {
  const matching = (term: PodAffinityTerm, among: Machine[]) =>
    among
      .flatMap(({ pods }) => pods)
      .filter(({ metadata }) => has(metadata.labels, term.labelSelector!.matchLabels));
  const sharing = ({ topologyKey }: PodAffinityTerm) =>
    machines.filter(
      ({ labels }) => topologyKey in labels && labels[topologyKey] === home.labels[topologyKey],
    );
  const { podAffinity, podAntiAffinity } = pod.spec.affinity ?? {};
  const crowded = podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.some((term) =>
    matching(term, sharing(term)).some((other) => other !== pod),
  );
  const lonely = podAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.some((term) => {
    const beside = matching(term, sharing(term));
    // Pods that want each other's company can start in one domain only.
    return beside.includes(pod) ? beside.length < matching(term, machines).length : beside.length === 0;
  });
  const skewed = pod.spec.topologySpreadConstraints?.some((constraint) =>
    isSkewed(constraint, pod, home, machines),
  );
  return Object.entries({ crowded, lonely, skewed }).flatMap(([fault, isSo]) =>
    isSo ? `${key(pod)} is ${fault} on ${home.name}` : [],
  );
}

function isSkewed(
  constraint: TopologySpreadConstraint,
  pod: Pod,
  home: Machine,
  machines: Machine[],
): boolean {
  const { topologyKey, maxSkew, minDomains = 1, labelSelector, whenUnsatisfiable } = constraint;
  if (whenUnsatisfiable === 'ScheduleAnyway') return false;
  const counts = new Map<string, number>();
  for (const { labels, pods } of machines) {
    const domain = labels[topologyKey];
    if (domain === undefined || !has(labels, pod.spec.nodeSelector)) continue;
    const matches = pods.filter(({ metadata }) => has(metadata.labels, labelSelector!.matchLabels));
    counts.set(domain, (counts.get(domain) ?? 0) + matches.length);
  }
  const least = counts.size < minDomains ? 0 : Math.min(...counts.values());
  return (counts.get(home.labels[topologyKey]!) ?? Infinity) - least > maxSkew;
}

function poolFaults({ pools }: Mix, plan: ProvisionPlan, catalog: Catalog): string[] {
  return pools.flatMap(({ metadata: { name }, spec }) => {
    const claims = plan.launches
      .filter(({ nodePool }) => nodePool === name)
      .map((launch) => ({ launch, options: optionsOf(launch, catalog) }));
    const typeOf = ({ instanceType }: PlannedNodeClaim) => catalog.byName.get(instanceType)!;
    const labelsOf = (option: PlannedNodeClaim): Labels => ({
      ...option.nodeClaim.metadata.labels,
      ...typeOf(option).labels,
      [ZONE]: option.zone,
      [CAPACITY]: option.capacityType,
    });
    const passed = Object.entries(spec.limits ?? {}).filter(([resource, limit]) => {
      const largest = claims.map(({ options }) =>
        resource === 'nodes' ? 1 : Math.max(...options.map((each) => typeOf(each).capacity[resource]!)),
      );
      return largest.reduce((total, each) => total + each, 0) > amount(resource, limit);
    });
    const broken = spec.template.spec.requirements.filter(
      ({ key: label, operator, values = [], minValues = 1 }) =>
        claims.some(({ options }) => {
          const seen = [...new Set(options.map((option) => labelsOf(option)[label]))];
          const isAllowed = (value = '') =>
            operator === 'In'
              ? values.includes(value)
              : operator === 'Exists' || Number(value) > Number(values[0]);
          return seen.length < minValues || !seen.every(isAllowed);
        }),
    );
    return [
      ...passed.map(([resource]) => `${name} passes its limit on ${resource}`),
      ...broken.map((requirement) => `${name} breaks its requirement on ${requirement.key}`),
      ...claims
        .filter(({ options }) => new Set(options.map(typeOf)).size > 60)
        .map(() => `${name} lists over 60 types`),
    ];
  });
}
