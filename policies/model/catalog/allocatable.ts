import type { KubeletSettings, NodeClass } from '../karpenter.js';
import { amiFamilyOf } from '../pools.js';
import {
  addResources,
  GiB,
  MiB,
  parseAmount,
  parseResources,
  type Resources,
  subtractResources,
} from '../resources.js';
import type { InstanceSpec } from './types.js';

const DEFAULT_VOLUME_BYTES = 20 * GiB;
const HYPERVISOR_MEMORY_SHARE = 0.075;
const ARM_FIRMWARE_MIB = 64;

export interface NodeSize {
  capacity: Resources;
  allocatable: Resources;
}

/** What a node of this type has, and what is left for pods, under a class's disks and kubelet settings. */
export function nodeSize(spec: InstanceSpec, nodeClass: NodeClass | undefined): NodeSize {
  const kubelet = nodeClass?.spec.kubelet ?? {};
  const isBottlerocket = amiFamilyOf(nodeClass) === 'Bottlerocket';
  const eniPods = spec.maxENIs * (spec.ipv4PerENI - 1) + 2;
  const perCore = !isBottlerocket && kubelet.podsPerCore ? kubelet.podsPerCore * spec.vcpus : Infinity;
  const pods = Math.min(kubelet.maxPods ?? eniPods, perCore);
  const memoryMiB = spec.memoryMiB - (spec.arch === 'arm64' ? ARM_FIRMWARE_MIB : 0);
  const core = {
    cpu: spec.vcpus * 1000,
    memory: (memoryMiB - Math.ceil(memoryMiB * HYPERVISOR_MEMORY_SHARE)) * MiB,
    'ephemeral-storage': storageBytes(spec, nodeClass, isBottlerocket),
    pods,
  };
  const kubeReserved = {
    cpu: reservedMillicores(spec.vcpus),
    memory: (11 * (isBottlerocket ? pods : eniPods) + 255) * MiB,
    'ephemeral-storage': GiB,
    ...parseResources(kubelet.kubeReserved),
  };
  const reserved = addResources(kubeReserved, parseResources(kubelet.systemReserved));
  const evictionMargin = {
    memory: evictionThreshold(kubelet, 'memory.available', '100Mi', core.memory),
    'ephemeral-storage': evictionThreshold(kubelet, 'nodefs.available', '10%', core['ephemeral-storage']),
  };
  const capacity = { ...core, ...devices(spec) };
  const left = Object.entries(subtractResources(capacity, addResources(reserved, evictionMargin)));
  // A reservation may name something that is no node resource, such as `pid`.
  const real = left.filter(([name]) => Object.hasOwn(capacity, name));
  return { capacity, allocatable: Object.fromEntries(real.map(([name, size]) => [name, Math.max(0, size)])) };
}

/** 6% of the first core, 1% of the second, 0.5% of the next two and 0.25% of the rest. */
function reservedMillicores(vcpus: number): number {
  const coresIn = (from: number, to: number): number => Math.max(0, Math.min(vcpus, to) - from);
  return 60 * coresIn(0, 1) + 10 * coresIn(1, 2) + 5 * coresIn(2, 4) + Math.floor(2.5 * coresIn(4, Infinity));
}

function evictionThreshold(
  kubelet: KubeletSettings,
  signal: string,
  fallback: string,
  total: number,
): number {
  const threshold = String(kubelet.evictionHard?.[signal] ?? fallback);
  // The kubelet reads 100% as "switched off".
  if (threshold === '100%') return 0;
  if (!threshold.endsWith('%')) return parseAmount('memory', threshold);
  return Math.ceil((total * Number.parseFloat(threshold)) / 100) || 0;
}

function storageBytes(spec: InstanceSpec, nodeClass: NodeClass | undefined, isBottlerocket: boolean): number {
  if (nodeClass?.spec.instanceStorePolicy === 'RAID0' && spec.localNvmeGB) return spec.localNvmeGB * 1e9;
  const mappings = nodeClass?.spec.blockDeviceMappings ?? [];
  const podDevice = isBottlerocket ? '/dev/xvdb' : '/dev/xvda';
  const volume =
    mappings.find((mapping) => mapping.rootVolume) ??
    (amiFamilyOf(nodeClass) === 'Custom'
      ? mappings.at(-1)
      : mappings.find((mapping) => mapping.deviceName === podDevice));
  return parseAmount('ephemeral-storage', volume?.ebs?.volumeSize) || DEFAULT_VOLUME_BYTES;
}

function devices({ gpus, neuron, efaInterfaces }: InstanceSpec): Resources {
  const gpuResource = gpus?.manufacturer.toLowerCase() === 'habana' ? 'habana.ai/gaudi' : undefined;
  return {
    ...(gpus?.count && { [gpuResource ?? `${gpus.manufacturer.toLowerCase()}.com/gpu`]: gpus.count }),
    ...(neuron && {
      'aws.amazon.com/neuron': neuron.count,
      'aws.amazon.com/neuroncore': neuron.count * neuron.coresEach,
    }),
    ...(efaInterfaces && { 'vpc.amazonaws.com/efa': efaInterfaces }),
  };
}
