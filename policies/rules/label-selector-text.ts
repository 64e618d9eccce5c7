import type { LabelSelector } from '../model/kubernetes.js';
import { quote } from '../model/wording.js';

/** YAML reads these as booleans, numbers or nothing. So it may any text that does not start with a letter. */
const NOT_TEXT = /^(y|n|yes|no|on|off|true|false|null|e-?\d+)$/i;

function scalar(text: string): string {
  return /^[a-z][\w./-]*$/i.test(text) && !NOT_TEXT.test(text) ? text : quote(text);
}

/** One line of YAML that can be pasted: `{matchLabels: {app: api}}`. */
export function formatLabelSelector({ matchLabels, matchExpressions }: LabelSelector): string {
  const labels = Object.entries(matchLabels ?? {}).map(([key, value]) => `${scalar(key)}: ${scalar(value)}`);
  // Values are quoted, since a bare `[api]` would read as the name of a rule.
  const expressions = (matchExpressions ?? []).map(
    ({ key, operator, values }) =>
      `{key: ${scalar(key)}, operator: ${scalar(operator)}${values?.length ? `, values: [${values.map(quote).join(', ')}]` : ''}}`,
  );
  const parts = [
    ...(labels.length > 0 ? [`matchLabels: {${labels.join(', ')}}`] : []),
    ...(expressions.length > 0 ? [`matchExpressions: [${expressions.join(', ')}]`] : []),
  ];
  return `{${parts.join(', ')}}`;
}
