import { ParamError } from '../engine/rule.js';
import type { QuantityText, ResourceList } from '../model/kubernetes.js';
import { fieldPath } from '../model/objects.js';
import { parseQuantity, type Quantity } from '../model/quantity.js';

/** A quantity in a rule's parameters, with the text to show for it. */
export interface Amount {
  value: Quantity;
  text: string;
}

export function amountsOf(field: string, written: ResourceList = {}): Map<string, Amount> {
  const toAmount = (name: string, text: QuantityText): Amount => {
    const value = parseQuantity(text) ?? -1n;
    if (value < 0n) throw new ParamError(fieldPath(field, name), 'must not be negative.');
    return { value, text: String(text).trim() };
  };
  return new Map(Object.entries(written).map(([name, text]) => [name, toAmount(name, text)]));
}
