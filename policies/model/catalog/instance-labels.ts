import type { Labels } from '../kubernetes.js';
import { LABEL } from '../labels.js';
import { BoundedCache } from '../memo.js';
import type { InstanceSpec, Offering } from './types.js';

export interface TypeName {
  category: string;
  generation: string;
  family: string;
  size: string;
}

const typeNames = new BoundedCache<TypeName>(4096);

/** Splits `m7i-flex.large`. In `u-6tb1`, the generation follows the memory size. */
export function parseTypeName(name: string): Readonly<TypeName> {
  return typeNames.get(name, splitTypeName);
}

function splitTypeName(name: string): TypeName {
  const parts = name.split('.');
  const family = parts[0] ?? '';
  const match = /^([a-z]+)(?:-\d+tb)?(\d+)/.exec(family);
  return { category: match?.[1] ?? '', generation: match?.[2] ?? '', family, size: parts[1] ?? '' };
}

function labelText(text: string | undefined): string | undefined {
  return text?.toLowerCase().replaceAll(' ', '-');
}

export const WINDOWS_BUILDS = new Map([
  ['Windows2019', '10.0.17763'],
  ['Windows2022', '10.0.20348'],
  ['Windows2025', '10.0.26100'],
]);

/** The labels that Karpenter gives a node of this type. */
export function instanceLabels(spec: InstanceSpec, region: string, amiFamily: string): Labels {
  const { category, generation, family, size } = parseTypeName(spec.name);
  const windowsBuild = WINDOWS_BUILDS.get(amiFamily);
  const labels: Labels = {};
  const set = (key: string, value: string | number | boolean | undefined): void => {
    if (value !== undefined) labels[key] = String(value);
  };
  set(LABEL.instanceType, spec.name);
  set(LABEL.arch, spec.arch);
  set(LABEL.os, windowsBuild ? 'windows' : 'linux');
  set(LABEL.windowsBuild, windowsBuild);
  set(LABEL.region, region);
  set(LABEL.category, category);
  set(LABEL.generation, generation);
  set(LABEL.family, family);
  set(LABEL.size, size);
  set(LABEL.flex, family.endsWith('-flex'));
  set(LABEL.cpu, spec.vcpus);
  set(LABEL.cpuManufacturer, labelText(spec.cpuManufacturer));
  set(LABEL.clockSpeed, spec.clockMHz);
  set(LABEL.memory, spec.memoryMiB);
  set(LABEL.hypervisor, spec.hypervisor);
  set(LABEL.encryptionInTransit, spec.encryptionInTransit);
  set(LABEL.networkBandwidth, spec.networkMbps);
  set(LABEL.ebsBandwidth, spec.ebsMbps);
  set(LABEL.localNvme, spec.localNvmeGB);
  set(LABEL.gpuName, labelText(spec.gpus?.name));
  set(LABEL.gpuManufacturer, labelText(spec.gpus?.manufacturer));
  set(LABEL.gpuCount, spec.gpus?.count);
  set(LABEL.gpuMemory, spec.gpus?.memoryMiB);
  set(LABEL.acceleratorName, labelText(spec.neuron?.name));
  set(LABEL.acceleratorManufacturer, spec.neuron && 'aws');
  set(LABEL.acceleratorCount, spec.neuron?.count);
  return labels;
}

export function offeringLabels({ zone, zoneId, capacityType, reservation }: Offering): Labels {
  return {
    [LABEL.zone]: zone,
    [LABEL.capacityType]: capacityType,
    ...(zoneId && { [LABEL.zoneId]: zoneId }),
    ...(reservation && { [LABEL.reservationId]: reservation.id, [LABEL.reservationType]: reservation.type }),
  };
}

export function hasAccelerator(spec: InstanceSpec): boolean {
  return spec.gpus !== undefined || spec.neuron !== undefined;
}
