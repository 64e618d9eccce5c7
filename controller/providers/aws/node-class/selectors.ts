import type { Filter, SecurityGroup, Subnet } from '@aws-sdk/client-ec2';
import type { Ec2NodeClass, Ec2SelectorTerm } from '../../../../policies/providers/aws/node-class.js';
import { allPages, type Api } from '../api.js';
import { SetupError } from '../errors.js';

/** EC2 ANDs these. Each key of `fields` is the name of a filter. */
export function filtersOf(
  tags: Ec2SelectorTerm['tags'],
  fields: Record<string, string | undefined>,
): Filter[] {
  const byField = Object.entries(fields).flatMap(([Name, value]) =>
    value ? [{ Name, Values: [value] }] : [],
  );
  const byTag = Object.entries(tags ?? {}).map(([key, value]) =>
    value === '*' ? { Name: 'tag-key', Values: [key] } : { Name: `tag:${key}`, Values: [value] },
  );
  if (byField.length + byTag.length === 0) {
    throw new SetupError(
      'EmptySelector',
      'a selector term is empty, and would match everything in the account',
    );
  }
  return [...byField, ...byTag];
}

/** What any term finds, once each, in the order of the IDs. */
export async function selectAny<Term, Found>(
  terms: Term[] | undefined,
  find: (term: Term) => Promise<Found[]>,
  idOf: (found: Found) => string | undefined,
): Promise<Found[]> {
  const all = (await Promise.all((terms ?? []).map(find))).flat();
  const byId = new Map(all.map((found) => [idOf(found) ?? '', found]));
  return [...byId].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, found]) => found);
}

export function nothingMatches(reason: string, field: string, terms: unknown, api: Api): SetupError {
  return new SetupError(
    reason,
    `spec.${field} matches nothing in ${api.region}: ${JSON.stringify(terms ?? [])}`,
  );
}

export async function selectSubnets(api: Api, { spec }: Ec2NodeClass): Promise<Subnet[]> {
  const find = ({ id, tags }: Ec2SelectorTerm): Promise<Subnet[]> =>
    allPages(
      (NextToken) => api.ec2.describeSubnets({ Filters: filtersOf(tags, { 'subnet-id': id }), NextToken }),
      (page) => page.Subnets,
    );
  const subnets = await selectAny(spec.subnetSelectorTerms, find, ({ SubnetId }) => SubnetId);
  if (subnets.length > 0) return subnets;
  throw nothingMatches('SubnetsNotFound', 'subnetSelectorTerms', spec.subnetSelectorTerms, api);
}

export async function selectSecurityGroups(api: Api, { spec }: Ec2NodeClass): Promise<SecurityGroup[]> {
  const terms = spec.securityGroupSelectorTerms;
  const find = async ({ id, name, tags }: Ec2SelectorTerm): Promise<SecurityGroup[]> => {
    const Filters = filtersOf(tags, { 'group-id': id, 'group-name': name });
    return allPages(
      (NextToken) => api.ec2.describeSecurityGroups({ Filters, NextToken }),
      (page) => page.SecurityGroups,
    );
  };
  const groups = await selectAny(terms, find, ({ GroupId }) => GroupId);
  if (groups.length > 0) return groups;
  throw nothingMatches('SecurityGroupsNotFound', 'securityGroupSelectorTerms', terms, api);
}
