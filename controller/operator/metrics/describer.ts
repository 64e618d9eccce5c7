import type { Registry } from 'prom-client';

interface Description<Label extends string> {
  name: string;
  help: string;
  labelNames: Label[];
  registers: Registry[];
}

type Describe = <Label extends string>(
  name: string,
  help: string,
  ...labelNames: Label[]
) => Description<Label>;

/** A short way to write the options that every kind of metric takes. */
export function describer(registry: Registry): Describe {
  return (name, help, ...labelNames) => ({ name, help, labelNames, registers: [registry] });
}
