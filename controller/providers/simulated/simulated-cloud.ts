import { ignoreNotFound, isConflict, RESOURCES } from '../../../kube/index.js';
import { catalogFor } from '../../../policies/model/catalog/catalog.js';
import { embeddedMarket } from '../../../policies/model/catalog/embedded.js';
import type { Catalog, Market } from '../../../policies/model/catalog/types.js';
import type { NodeClass, NodeClassStatus } from '../../../policies/model/karpenter.js';
import { LABEL } from '../../../policies/model/labels.js';
import { nameOf } from '../../../policies/model/objects.js';
import type { Cloud, Instance, Launched, LaunchRequest, Notice, ResolvedClass } from '../cloud.js';
import type { CloudOptions } from '../index.js';
import { type ConfigMap, readFaults } from './faults.js';
import { Kubelets } from './kubelets.js';
import { choose, machineFor } from './launch.js';
import {
  fromConfigMap,
  isAtHome,
  machineName,
  machinesOf,
  PROVIDER_PREFIX,
  simulatedId,
  toConfigMap,
} from './machines.js';
import { injectedNotices } from './notices.js';

type Image = NonNullable<NodeClassStatus['amis']>[number];

const ARCHITECTURES = ['amd64', 'arm64'];

function imageFor(arch: string, id: string): Image {
  return { id, requirements: [{ key: LABEL.arch, operator: 'In', values: [arch] }] };
}

/** A cloud that lives in the cluster itself, and sells the embedded catalog. */
export class SimulatedCloud implements Cloud {
  private readonly sold = embeddedMarket();

  constructor(private readonly options: CloudOptions) {}

  market(): Promise<Market> {
    return Promise.resolve(this.sold);
  }

  /** Every class resolves. Its IDs follow from its selectors, so that changing one is drift. */
  resolve(nodeClass: NodeClass): Promise<ResolvedClass> {
    const { amiSelectorTerms, subnetSelectorTerms, securityGroupSelectorTerms, instanceProfile } =
      nodeClass.spec;
    const status: ResolvedClass['status'] = {
      amis: [
        ...ARCHITECTURES.map((arch) => imageFor(arch, simulatedId('ami', [amiSelectorTerms, arch]))),
        ...this.adoptedImages(nodeClass),
      ],
      subnets: this.sold.zones.map((zone) => ({
        id: simulatedId('subnet', [subnetSelectorTerms, zone]),
        zone,
      })),
      securityGroups: [{ id: simulatedId('sg', securityGroupSelectorTerms), name: 'simulated' }],
      instanceProfile: instanceProfile ?? `simulated-${nameOf(nodeClass)}`,
    };
    return Promise.resolve({ status, problems: [] });
  }

  /** Nothing is made for a class. */
  release(): Promise<void> {
    return Promise.resolve();
  }

  catalog(nodeClass: NodeClass): Promise<Catalog> {
    return Promise.resolve(catalogFor(this.sold, nodeClass));
  }

  /** The instance is named after the claim's UID, so the API server itself refuses a second one. */
  async launch(request: LaunchRequest): Promise<Launched> {
    const { client, namespace } = this.options;
    const id = simulatedId('i', request.claim.metadata.uid);
    const [existing, faults] = await Promise.all([this.find(id), readFaults(client, namespace)]);
    if (existing) return { instance: existing, exhausted: [] };
    if (faults.launchError) throw new Error(faults.launchError);
    const { choice, exhausted } = choose(request, await this.catalog(request.nodeClass), faults);
    const machine = machineFor(id, request, choice, faults);
    try {
      await client.create(RESOURCES.configMaps, toConfigMap(machine, this.options));
      return { instance: machine.instance, exhausted };
    } catch (error) {
      const winner = isConflict(error) ? await this.find(id) : undefined;
      if (!winner) throw error;
      return { instance: winner, exhausted };
    }
  }

  async get(providerId: string): Promise<Instance | undefined> {
    const instance = await this.find(providerId);
    return instance?.providerId === providerId ? instance : undefined;
  }

  async terminate(providerId: string): Promise<void> {
    const { client, namespace } = this.options;
    if (!(await this.get(providerId))) return;
    await client
      .delete(RESOURCES.configMaps, { namespace, name: machineName(providerId) })
      .catch(ignoreNotFound);
  }

  async list(): Promise<Instance[]> {
    const stored = await this.options.client.list<ConfigMap>(RESOURCES.configMaps, machinesOf(this.options));
    return stored.map((configMap) => fromConfigMap(configMap).instance);
  }

  notices(signal: AbortSignal): AsyncIterable<Notice> {
    return injectedNotices(this.options, signal);
  }

  run(signal: AbortSignal): Promise<void> {
    return new Kubelets(this.options, signal).run();
  }

  /** The simulator cannot tell that a real image is no longer selected, so adopting its nodes is no drift. */
  private adoptedImages(nodeClass: NodeClass): Image[] {
    const images = new Map<string, Image>();
    for (const { metadata, spec, status } of this.options.cluster.nodeClaims.list()) {
      const isAdopted =
        spec.nodeClassRef.name === nameOf(nodeClass) && !status?.providerID?.startsWith(PROVIDER_PREFIX);
      const id = isAdopted ? status?.imageID : undefined;
      if (id) images.set(id, imageFor(metadata.labels?.[LABEL.arch] ?? 'amd64', id));
    }
    return [...images.values()];
  }

  private async find(id: string): Promise<Instance | undefined> {
    const { client, namespace } = this.options;
    const stored = await client.get<ConfigMap>(RESOURCES.configMaps, { namespace, name: machineName(id) });
    return stored && isAtHome(stored, this.options) ? fromConfigMap(stored).instance : undefined;
  }
}
