import type { CapacityType } from '../karpenter.js';
import type { Labels } from '../kubernetes.js';
import type { Resources } from '../resources.js';

/** What EC2 says about an instance type. */
export interface InstanceSpec {
  name: string;
  arch: 'amd64' | 'arm64';
  vcpus: number;
  memoryMiB: number;
  cpuManufacturer: string;
  /** Empty on bare metal. */
  hypervisor: string;
  bareMetal: boolean;
  /** Of the default network card. */
  maxENIs: number;
  ipv4PerENI: number;
  networkMbps?: number;
  /** Only where the type is EBS-optimized by default. */
  ebsMbps?: number;
  localNvmeGB?: number;
  gpus?: { manufacturer: string; name: string; count: number; memoryMiB: number };
  neuron?: { name: string; count: number; coresEach: number };
  // Only a live market knows the rest.
  efaInterfaces?: number;
  clockMHz?: number;
  encryptionInTransit?: boolean;
}

/** One way to buy an instance type. */
export interface Offering {
  zone: string;
  zoneId?: string;
  capacityType: CapacityType;
  /** US dollars an hour. */
  price: number;
  reservation?: { id: string; type: string; available: number };
}

export interface MarketInfo {
  region: string;
  zones: string[];
  source: 'embedded' | 'live';
  /** What to tell users about prices that are not the region's real ones. Empty when all are. */
  priceNotes: string[];
}

/** What a region sells, as plain data that can be stored and sent. */
export interface Market extends MarketInfo {
  types: { spec: InstanceSpec; offerings: Offering[] }[];
}

/** An instance type as a node of one node class. */
export interface InstanceType {
  name: string;
  spec: InstanceSpec;
  labels: Labels;
  capacity: Resources;
  allocatable: Resources;
  offerings: readonly Offering[];
}

/** What one node class can launch. */
export interface Catalog extends MarketInfo {
  types: readonly InstanceType[];
  byName: ReadonlyMap<string, InstanceType>;
  /** Labels that real nodes have, but whose values this catalog does not know. They rule out no type. */
  unknownLabels: ReadonlySet<string>;
}
