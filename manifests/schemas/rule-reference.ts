// docs/rules.md, from the rules' schemas and their examples.
import { FactIndex } from '../../policies/engine/fact-index.js';
import { judge, review, type Verdict } from '../../policies/engine/judge.js';
import { formatFinding } from '../../policies/engine/messages.js';
import { PolicySet } from '../../policies/engine/policy-set.js';
import type { JsonSchema } from '../../policies/engine/schema.js';
import { STEP_LIMIT } from '../../policies/rules/cel/meter.js';
import { RULES } from '../../policies/rules/index.js';
import {
  exampleObject,
  examplePolicy,
  givenObjects,
  RULE_EXAMPLES,
  type RuleExample,
} from './rule-examples.js';

const INTRODUCTION = `# Rules

<!-- Written by \`npm run generate\` from the rules' schemas. Do not edit. -->

Every type of rule that a [policy](policies.md) can have. Each entry of \`spec.rules\` has a \`name\` and one of the types below. \`banister init\` writes out a preset to start from, and \`manifests/banister.schema.json\` gives editors completion. The examples show only the fields that matter.

Rules about NodePools count instance types and prices from the catalog that Banister's controller publishes, or else from the embedded one (us-east-1, on-demand Linux list prices). [EKS Auto Mode, AKS and GKE](providers.md) have their own. A zone of another region counts as offering every type. Where a family or a generation newer than the catalog would decide, or Banister does not know the pool's provider, the verdict is unknown: it admits, with a warning.`;

const CEL_NOTES = `| In an expression | |
| --- | --- |
| \`object\`, \`oldObject\` | \`oldObject\` is \`null\` on CREATE. |
| \`request\` | \`operation\`, \`kind\`, \`name\`, \`namespace\`, \`subResource\`, \`dryRun\` and \`userInfo\`. Outside the webhook there is no real user. |
| \`namespaceObject\` | Its name, labels and annotations; \`null\` for a cluster-scoped object. If it cannot be found, the verdict is unknown. |
| Quantities | \`quantity\`, \`isQuantity\`, \`sign\`, \`isInteger\`, \`asInteger\`, \`asApproximateFloat\`, \`add\`, \`sub\`, \`compareTo\`, \`isLessThan\`, \`isGreaterThan\`. |
| \`matches\`, \`find\`, \`findAll\` | RE2 syntax, in linear time. |
| Strings | \`charAt\`, \`indexOf\`, \`lastIndexOf\`, \`lowerAscii\`, \`upperAscii\`, \`replace\`, \`split\`, \`join\`, \`substring\`, \`trim\`. |
| Lists of texts or numbers | \`sum\`, \`min\`, \`max\`, \`isSorted\`, \`indexOf\`, \`lastIndexOf\`, \`sets.contains\`, \`sets.intersects\`, \`sets.equivalent\`. |
| Optional fields | \`object.?a.?b.orValue(x)\`, and \`cel.bind\`. |

Syntax, types and constant patterns are checked when the policy is applied; field names are not. An evaluation that takes more than ${STEP_LIMIT.toLocaleString('en-US')} steps is an error. Kubernetes' other CEL additions are not available, and a policy that uses one is refused: comprehensions with two variables, the URL, IP address, CIDR, \`format\` and semantic version functions, list functions such as \`sort\` and \`distinct\`, \`optMap\`, \`authorizer\`, \`params\` and \`variables\`.

In a file, and in a template that is judged as a Pod, an expression sees the common defaults that the API server would add to workloads, Services and autoscalers, such as \`replicas\`, \`imagePullPolicy\` and \`type\`. It does not see those of probes, volumes or rolling updates, nor a pod's token volume and priority: guard these with \`has\`.

An update of an object that already failed the expression only warns. For a rule that compares \`object\` with \`oldObject\`, set \`operations: [UPDATE]\`.`;

/** What the engine says of one side of an example. */
export function judgeExample(type: string, example: RuleExample, side: 'fails' | 'passes'): Verdict {
  const object = exampleObject(example.kind, example[side]);
  const policies = PolicySet.of([examplePolicy(type, example)], []);
  if (example.stored) {
    const facts = FactIndex.of(givenObjects(example));
    facts.setComplete('Node', true);
    const oldObject = exampleObject(example.kind, example.stored);
    return judge({ operation: 'UPDATE', object, oldObject }, { policies, facts, now: 0 });
  }
  return review(object, { policies, facts: FactIndex.of([object, ...givenObjects(example)]), now: 0 });
}

function typeOf(schema: JsonSchema): string {
  if (schema.enum) return schema.enum.map((value) => `\`${value}\``).join(', ');
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  if (schema.additionalProperties) return `map of ${typeOf(schema.additionalProperties)}`;
  return (
    schema.parsedAs ??
    (schema.properties?.matchLabels ? 'label selector' : (schema.type ?? 'integer or string'))
  );
}

function parameterRows(schema: JsonSchema, prefix = ''): string[] {
  return Object.entries(schema.properties ?? {}).flatMap(([name, field]) => {
    const fallback =
      field.default === undefined ? '' : `\`${JSON.stringify(field.default).replaceAll('"', '')}\``;
    const cells = [
      `\`${prefix}${name}\``,
      typeOf(field),
      schema.required?.includes(name) ? 'required' : fallback,
      field.description,
    ];
    const row = `| ${cells.map((cell) => cell?.replaceAll('|', '\\|')).join(' | ')} |`;
    if (field.properties?.matchLabels) return [row];
    return [row, ...parameterRows(field.items ?? field, `${prefix}${name}${field.items ? '[]' : ''}.`)];
  });
}

function exampleText(type: string, example: RuleExample): string[] {
  const { params, kind, fails, passes, given } = example;
  const rule = params.includes('\n') ? `\n${params.replace(/^/gm, '    ')}` : ` ${params}`;
  const yaml = [
    `- name: example\n  ${type}:${rule}`,
    `# This ${example.stored ? 'edit of the ' : ''}${kind} ${RULES[type]?.neverDenies ? 'gets a warning' : 'fails'}:\n${fails}`,
    `# This one passes:\n${passes}`,
  ];
  const findings = judgeExample(type, example, 'fails').findings.map(formatFinding);
  return [
    ...(given ? [`With ${given.text}:`] : []),
    `\`\`\`yaml\n${yaml.join('\n---\n')}\n\`\`\``,
    `\`\`\`text\n${findings.join('\n')}\n\`\`\``,
  ];
}

function section(type: string, schema: JsonSchema): string[] {
  const rows = parameterRows(schema);
  const table = ['| Parameter | Type | Default | Meaning |', '| --- | --- | --- | --- |', ...rows].join('\n');
  const example = RULE_EXAMPLES[type];
  return [
    `## ${type}`,
    schema.description ?? '',
    rows.length > 0 ? table : 'It has no parameters: write `{}`.',
    ...(type === 'cel' ? [CEL_NOTES] : []),
    ...(example ? exampleText(type, example) : ["It binds Banister's controller, and judges no object."]),
  ];
}

export function ruleReference(): string {
  const contents = Object.keys(RULES).map((type) => `[${type}](#${type.toLowerCase()})`);
  const sections = Object.entries(RULES).flatMap(([type, rule]) => section(type, rule.schema));
  return `${[INTRODUCTION, contents.join(' · '), ...sections].join('\n\n')}\n`;
}
