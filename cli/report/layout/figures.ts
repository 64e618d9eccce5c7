// How the report writes numbers. Money is for a month.
import { HOURS_IN_A_MONTH } from '../../../policies/model/duration.js';

const inDollars = (digits: number): Intl.NumberFormat =>
  new Intl.NumberFormat('en-US', {
    ...{ style: 'currency', currency: 'USD', signDisplay: 'negative' },
    ...{ minimumFractionDigits: digits, maximumFractionDigits: digits },
  });
const [CENTS, DOLLARS] = [inDollars(2), inDollars(0)];
const NUMBER = new Intl.NumberFormat('en-US', { maximumFractionDigits: 1 });

export function monthly(perHour: number): string {
  return CENTS.format(perHour * HOURS_IN_A_MONTH);
}

/** For a headline or a chart. A small amount keeps its cents, so that it does not read as nothing. */
export function roughlyMonthly(perHour: number): string {
  const amount = perHour * HOURS_IN_A_MONTH;
  return (isNothing(perHour) || Math.abs(amount) >= 10 ? DOLLARS : CENTS).format(amount);
}

/** Less than a cent a month. */
export function isNothing(perHour: number): boolean {
  return Math.abs(perHour * HOURS_IN_A_MONTH) < 0.005;
}

export function percent(part: number, whole = 1): string {
  const share = whole > 0 ? (100 * part) / whole : 0;
  return share > 0.001 && share < 0.5 ? '<1%' : `${Math.round(share)}%`;
}

export function number(amount: number): string {
  return NUMBER.format(amount);
}

/** `2,000 nodes`. */
export function counted(amount: number, noun: string): string {
  return `${number(amount)} ${noun}${number(amount) === '1' ? '' : 's'}`;
}

export function timeSpan(hours: number): string {
  return hours >= 48 ? counted(hours / 24, 'day') : counted(hours, 'hour');
}
