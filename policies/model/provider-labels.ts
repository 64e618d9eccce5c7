/** The node labels that a provider adds to those of Kubernetes and Karpenter, and what each is for. */
export interface ProviderLabels {
  /** The name of its `ProviderModel`. */
  provider: string;
  /** The label that holds the name of a node's class. */
  nodeClass: string;
  /** The labels that an instance type decides. A rule cannot judge one that is among the `unknownLabels`. */
  ofInstance: readonly string[];
  /** The labels that depend on where and how an instance is bought. Pods choose those in `unknownLabels`. */
  ofOffering: readonly string[];
  /** The provider's other labels. They are spelt right, but no catalog has their values. */
  others: readonly string[];
  /** Other names for the zone label, such as a CSI driver's. */
  zoneAliases: readonly string[];
  /** Other names for the label of the instance type. */
  typeAliases?: readonly string[];
  /** Labels that have this value unless a pool asks for another. */
  defaults: Readonly<Record<string, string>>;
  /** The labels that hold the name of a node's group, where it is in no NodePool. */
  nodeGroup?: readonly string[];
  /** The labels, with their values, that mark spot nodes of the provider's own node groups. */
  nodeGroupSpot?: Readonly<Record<string, string>>;
  /** Labels with the value that a pool's nodes usually have. A pod that rules it out may be meant for others. */
  ofPoolNodes?: Readonly<Record<string, string>>;
  /** Those in `unknownLabels` that only a node in a capacity reservation has. */
  ofReservation?: readonly string[];
  /** The domains in which the provider's own software sets labels, with their subdomains. */
  domains: readonly string[];

  /** A broad purpose, such as compute-optimized. */
  category: string;
  generation: string;
  /** Types that differ only in size. They tend to run short together. */
  family: string;
  /** Absent where the number of CPUs is the only measure of size. */
  size?: string;
  cpu: string;
  /** A type has an accelerator exactly if it has one of these labels. */
  accelerators: readonly string[];
  /** Labels that only a type with an accelerator has, and that name its model. */
  acceleratorNames: readonly string[];
  /** Any other labels that only such a type has. */
  acceleratorDetails: readonly string[];
}
