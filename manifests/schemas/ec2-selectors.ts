/** How an EC2NodeClass finds its images, subnets, security groups, reservations and placement group. */
import { anyText, choice, type JsonSchema, list, map, object, text } from '../../policies/engine/schema.js';
import { validations } from './kubernetes.js';

export const AMI_FAMILIES = ['AL2', 'AL2023', 'Bottlerocket', 'Windows2019', 'Windows2022', 'Windows2025'];
export const RESERVATION_ID = anyText({ pattern: '^cr-[0-9a-z]+$' });
export const ACCOUNT_ID = anyText({ pattern: '^[0-9]{12}$' });
export const MATCH_CRITERIA = choice(['open', 'targeted']);

const ALIAS_FAMILIES = AMI_FAMILIES.map((family) => family.toLowerCase());

const tags = map('Tags that the resource must all have. The value "*" matches any.', anyText(), {
  maxProperties: 20,
  ...validations({ 'a tag needs a key and a value': "self.all(key, key != '' && self[key] != '')" }),
});

const hasAny = (fields: string[]): string => fields.map((field) => `has(term.${field})`).join(' || ');
const alone = (field: string, others: string[]): string => `!has(term.${field}) || !(${hasAny(others)})`;

function needsOneOf(fields: string[]): Record<string, string> {
  return { [`each term needs one of ${fields.join(', ')}`]: `self.all(term, ${hasAny(fields)})` };
}

/** Karpenter refuses a mixed term here only if every term is mixed. Stricter would refuse classes in use. */
function someTermAlone(field: string, others: string[]): Record<string, string> {
  const message = `needs a term that does not combine ${field} with ${others.join(' or ')}`;
  return { [message]: `self.exists(term, ${alone(field, others)})` };
}

function terms(
  description: string,
  fields: Record<string, JsonSchema>,
  checks: Record<string, string>,
): JsonSchema {
  return list(description, object({ optional: fields }), {
    minItems: 1,
    maxItems: 30,
    ...validations(checks),
  });
}

const alias = anyText('A family of EKS images and its version, such as al2023@v20250101.', {
  maxLength: 30,
  ...validations({
    [`must be FAMILY@VERSION, with one of the families ${ALIAS_FAMILIES.join(', ')}`]: `self.matches('^(${ALIAS_FAMILIES.join('|')})@.+$')`,
    'Windows images have only the version latest':
      "!self.startsWith('windows') || self.matches('^[^@]+@latest(@|$)')",
  }),
});

export const REQUIRED_SELECTORS = {
  amiSelectorTerms: terms(
    'The images to launch. An image that matches any term is used.',
    {
      alias,
      id: anyText({ pattern: 'ami-[0-9a-z]+' }),
      name: anyText(),
      owner: anyText(),
      ssmParameter: anyText(),
      tags,
    },
    {
      ...needsOneOf(['alias', 'id', 'name', 'ssmParameter', 'tags']),
      'id cannot be combined with name, owner or tags': `self.all(term, ${alone('id', ['name', 'owner', 'tags'])})`,
      'alias cannot be combined with id, name, owner or tags': `self.all(term, ${alone('alias', ['id', 'name', 'owner', 'tags'])})`,
      'an alias must be the only term': 'size(self) == 1 || self.all(term, !has(term.alias))',
    },
  ),
  subnetSelectorTerms: terms(
    'The subnets to launch in. They decide the zones.',
    { id: anyText({ pattern: 'subnet-[0-9a-z]+' }), tags },
    { ...needsOneOf(['id', 'tags']), ...someTermAlone('id', ['tags']) },
  ),
  securityGroupSelectorTerms: terms(
    'The security groups of the instances.',
    { id: anyText({ pattern: 'sg-[0-9a-z]+' }), name: anyText(), tags },
    {
      ...needsOneOf(['id', 'name', 'tags']),
      ...someTermAlone('id', ['name', 'tags']),
      ...someTermAlone('name', ['id', 'tags']),
    },
  ),
};

export const OPTIONAL_SELECTORS = {
  capacityReservationSelectorTerms: terms(
    'The capacity reservations that instances may use.',
    { id: RESERVATION_ID, ownerID: ACCOUNT_ID, instanceMatchCriteria: MATCH_CRITERIA, tags },
    {
      ...needsOneOf(['id', 'instanceMatchCriteria', 'tags']),
      ...someTermAlone('id', ['instanceMatchCriteria', 'ownerID', 'tags']),
    },
  ),
  placementGroupSelector: object(
    { optional: { id: anyText({ pattern: '^pg-[0-9a-z]+$' }), name: text() } },
    validations({ 'needs either id or name, not both': 'has(self.id) != has(self.name)' }),
  ),
};
