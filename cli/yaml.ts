import { stringify } from 'yaml';

/** Writes YAML that reads the same as YAML 1.1, which kubectl uses, and as YAML 1.2. */
export function toYaml(value: unknown): string {
  return stringify(value, {
    compat: 'yaml-1.1',
    singleQuote: true,
    lineWidth: 0,
    aliasDuplicateObjects: false,
  });
}
