import type { Image } from '@aws-sdk/client-ec2';
import type { NodeSelectorRequirement } from '../../../../policies/model/kubernetes.js';
import { LABEL } from '../../../../policies/model/labels.js';
import { quote } from '../../../../policies/model/wording.js';
import { EC2_LABEL } from '../../../../policies/providers/aws/labels.js';
import {
  amiFamilyOf,
  type AmiSelectorTerm,
  type Ec2NodeClass,
  type Ec2NodeClassStatus,
} from '../../../../policies/providers/aws/node-class.js';
import { allPages, type Api } from '../api.js';
import type { ClusterDetails } from '../cluster.js';
import type { AwsContext } from '../context.js';
import { ignoring, SetupError } from '../errors.js';
import { architectureOf } from '../market/instance-types.js';
import { filtersOf, nothingMatches } from './selectors.js';

type Ami = NonNullable<Ec2NodeClassStatus['amis']>[number];

interface Candidate {
  image: Image;
  /** What it asks of an instance type, besides its architecture. */
  needs: NodeSelectorRequirement[];
}

interface Variant extends Pick<Candidate, 'needs'> {
  parameter: string;
}

const HAS_GPU: NodeSelectorRequirement = { key: EC2_LABEL.gpuCount, operator: 'Exists' };
const NO_GPU: NodeSelectorRequirement = { key: EC2_LABEL.gpuCount, operator: 'DoesNotExist' };
const HAS_NEURON: NodeSelectorRequirement = { key: EC2_LABEL.acceleratorCount, operator: 'Exists' };
const NO_NEURON: NodeSelectorRequirement = { key: EC2_LABEL.acceleratorCount, operator: 'DoesNotExist' };
/** AL2023 needs Graviton 2 or later. EC2 launches it on an A1 all the same, and it never boots. */
const NO_A1: NodeSelectorRequirement = { key: EC2_LABEL.family, operator: 'NotIn', values: ['a1'] };

/** The best image for each kind of instance: one that is not deprecated, then the newest. */
export async function selectImages(
  context: AwsContext,
  cluster: ClusterDetails,
  nodeClass: Ec2NodeClass,
): Promise<Ami[]> {
  const { api, timing } = context;
  const terms = nodeClass.spec.amiSelectorTerms ?? [];
  const candidates = (await Promise.all(terms.map((term) => candidatesOf(api, cluster, term)))).flat();
  const isDeprecated = ({ DeprecationTime = '' }: Image): boolean =>
    Date.parse(DeprecationTime) <= timing.now();
  candidates.sort(
    ({ image: a }, { image: b }) =>
      Number(isDeprecated(a)) - Number(isDeprecated(b)) ||
      (b.CreationDate ?? '').localeCompare(a.CreationDate ?? '') ||
      (a.ImageId ?? '').localeCompare(b.ImageId ?? ''),
  );
  const best = new Map<string, Ami>();
  for (const { image, needs } of candidates) {
    const arch = architectureOf(image.Architecture ?? 'x86_64');
    const kind = JSON.stringify([arch, needs]);
    if (!arch || !image.ImageId || best.has(kind)) continue;
    const limits = arch === 'arm64' && amiFamilyOf(nodeClass) === 'AL2023' ? [NO_A1] : [];
    best.set(kind, {
      id: image.ImageId,
      name: image.Name,
      ...(isDeprecated(image) && { deprecated: true }),
      requirements: [{ key: LABEL.arch, operator: 'In', values: [arch] }, ...needs, ...limits],
    });
  }
  if (best.size === 0) throw nothingMatches('AMINotFound', 'amiSelectorTerms', terms, api);
  return [...best.values()];
}

async function candidatesOf(api: Api, cluster: ClusterDetails, term: AmiSelectorTerm): Promise<Candidate[]> {
  if (term.alias) {
    const variants = variantsOf(term.alias, await cluster.version());
    return fromParameters(api, variants, `the alias ${quote(term.alias)}`);
  }
  if (term.ssmParameter)
    return fromParameters(api, [{ parameter: term.ssmParameter, needs: [] }], 'ssmParameter');
  return (await describeImages(api, term)).map((image) => ({ image, needs: [] }));
}

/** A release need not have every variant. Any other failure fails them all: a missing image would be drift. */
async function fromParameters(api: Api, variants: Variant[], source: string): Promise<Candidate[]> {
  const lookUp = async ({ parameter, needs }: Variant): Promise<Candidate[]> => {
    const reply = await api.ssm.getParameter({ Name: parameter }).catch(ignoring('ParameterNotFound'));
    const id = reply?.Parameter?.Value?.trim() ?? '';
    if (!/^ami-[0-9a-z]+$/.test(id)) return [];
    return (await describeImages(api, { id })).map((image) => ({ image, needs }));
  };
  const found = (await Promise.all(variants.map(lookUp))).flat();
  if (found.length > 0) return found;
  const message = `spec.amiSelectorTerms: ${source} leads to no image in ${api.region}`;
  throw new SetupError('AMINotFound', `${message}. Looked in the SSM parameter ${variants[0]?.parameter}`);
}

async function describeImages(api: Api, { id, name, owner, tags }: AmiSelectorTerm): Promise<Image[]> {
  const Filters = filtersOf(tags, { 'image-id': id, name });
  // Anyone can publish an image under any name.
  const trusted = name ? ['self', 'amazon'] : undefined;
  const query = { Filters, Owners: owner ? [owner] : trusted, IncludeDeprecated: true, MaxResults: 1000 };
  return allPages(
    (NextToken) => api.ec2.describeImages({ ...query, NextToken }),
    (page) => page.Images?.filter(({ State = 'available' }) => State === 'available'),
  );
}

function variantsOf(alias: string, kubernetes: string): Variant[] {
  const [family, version = 'latest'] = alias.split('@');
  const forArch = family === 'al2023' ? al2023Variants : family === 'bottlerocket' && bottlerocketVariants;
  if (forArch) return ['x86_64', 'arm64'].flatMap((arch) => forArch(kubernetes, arch, version));
  const message = `spec.amiSelectorTerms: the alias ${quote(alias)} is not implemented. Use al2023 or bottlerocket.`;
  throw new SetupError('NotImplemented', message);
}

function al2023Variants(kubernetes: string, arch: string, version: string): Variant[] {
  const variant = (name: string, needs: Variant['needs']): Variant => {
    const pinned = `amazon-eks-node-al2023-${arch}-${name}-${kubernetes}-${version}`;
    const folder = `/aws/service/eks/optimized-ami/${kubernetes}/amazon-linux-2023/${arch}/${name}`;
    return { parameter: `${folder}/${version === 'latest' ? 'recommended' : pinned}/image_id`, needs };
  };
  const neuron = arch === 'x86_64' ? [variant('neuron', [HAS_NEURON])] : [];
  return [variant('standard', [NO_GPU, NO_NEURON]), variant('nvidia', [HAS_GPU]), ...neuron];
}

/** The standard image has the Neuron driver. */
function bottlerocketVariants(kubernetes: string, arch: string, version: string): Variant[] {
  const parameter = (suffix: string): string =>
    `/aws/service/bottlerocket/aws-k8s-${kubernetes}${suffix}/${arch}/${version.replace(/^v/, '')}/image_id`;
  return [
    { parameter: parameter(''), needs: [NO_GPU] },
    { parameter: parameter('-nvidia'), needs: [HAS_GPU] },
  ];
}
