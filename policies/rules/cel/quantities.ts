// Kubernetes' quantity library for CEL.
import type { Environment } from '@marcbachmann/cel-js';
import { ONE, parseQuantity, type Quantity } from '../../model/quantity.js';
import { quote } from '../../model/wording.js';

class CelQuantity {
  constructor(readonly amount: Quantity) {}
}

function toQuantity(written: string | bigint | number): CelQuantity {
  const amount = parseQuantity(String(written));
  if (amount === undefined) throw new Error(`${quote(String(written))} is not a quantity`);
  return new CelQuantity(amount);
}

function amountOf(operand: CelQuantity | bigint): Quantity {
  return typeof operand === 'bigint' ? operand * ONE : operand.amount;
}

function signOf(amount: Quantity): bigint {
  return BigInt(Math.sign(Number(amount)));
}

function isInteger({ amount }: CelQuantity): boolean {
  return amount % ONE === 0n && BigInt.asIntN(64, amount / ONE) === amount / ONE;
}

function asInteger(quantity: CelQuantity): bigint {
  if (!isInteger(quantity)) throw new Error('the quantity is not an integer');
  return quantity.amount / ONE;
}

export function addQuantities(environment: Environment): void {
  type Q = CelQuantity;
  environment
    .registerType('Quantity', CelQuantity)
    .registerOperator('Quantity == Quantity', (a: Q, b: Q) => a.amount === b.amount)
    .registerFunction('sign(Quantity): int', (a: Q) => signOf(a.amount))
    .registerFunction('Quantity.sign(): int', (a: Q) => signOf(a.amount))
    .registerFunction('Quantity.isInteger(): bool', isInteger)
    .registerFunction('Quantity.asInteger(): int', asInteger)
    .registerFunction('Quantity.asApproximateFloat(): double', (a: Q) => Number(a.amount) / Number(ONE))
    .registerFunction('Quantity.isLessThan(Quantity): bool', (a: Q, b: Q) => a.amount < b.amount)
    .registerFunction('Quantity.isGreaterThan(Quantity): bool', (a: Q, b: Q) => a.amount > b.amount)
    .registerFunction('Quantity.compareTo(Quantity): int', (a: Q, b: Q) => signOf(a.amount - b.amount));
  for (const operand of ['Quantity', 'int']) {
    environment
      .registerFunction(
        `Quantity.add(${operand}): Quantity`,
        (a: Q, b: Q | bigint) => new CelQuantity(a.amount + amountOf(b)),
      )
      .registerFunction(
        `Quantity.sub(${operand}): Quantity`,
        (a: Q, b: Q | bigint) => new CelQuantity(a.amount - amountOf(b)),
      );
  }
  // A file or a NodePool may hold `cpu: 2` as a number, where a stored pod has a string.
  for (const written of ['string', 'int', 'double']) {
    environment
      .registerFunction(`quantity(${written}): Quantity`, toQuantity)
      .registerFunction(
        `isQuantity(${written}): bool`,
        (value: string | bigint | number) => parseQuantity(String(value)) !== undefined,
      );
  }
}
