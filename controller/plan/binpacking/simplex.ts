// The linear programme that covers total demand with fractions of nodes. Its dual prices say what a
// millicore, a byte and a pod slot are worth, and its value is a bound that no plan can beat.

const TOLERANCE = 1e-12;
const MAX_PIVOTS = 200;

/**
 * The prices that value `demand` highest while no node is worth more than it costs. By the simplex method.
 * `covers` has a row for each kind of node: what it gives of each resource, and then its cost.
 */
export function dualPrices(demand: readonly number[], covers: readonly number[]): number[] {
  const tableau = new Tableau(demand, covers);
  for (let pivots = 0; pivots < MAX_PIVOTS && tableau.improve(); pivots++);
  return demand.map((amount, resource) => (amount > 0 ? tableau.valueOf(resource) / amount : 0));
}

/** A condensed tableau. Each resource is scaled by its demand, so that bytes and cores weigh alike. */
class Tableau {
  private readonly cells: Float64Array;
  private readonly width: number;
  private readonly objective: number;
  /** The variable of each column: a resource's number, or -1 for a slack. */
  private readonly columnVariables: number[];
  /** The rows whose variable is a resource, with its number. */
  private readonly rowVariables = new Map<number, number>();

  constructor(demand: readonly number[], covers: readonly number[]) {
    this.width = demand.length + 1;
    this.objective = covers.length / this.width;
    this.cells = new Float64Array(covers.length + this.width);
    this.cells.set(covers);
    this.columnVariables = demand.map((_, resource) => resource);
    demand.forEach((amount, column) => this.scale(column, amount));
  }

  valueOf(resource: number): number {
    for (const [row, variable] of this.rowVariables) {
      if (variable === resource) return Math.max(0, this.at(row, this.width - 1));
    }
    return 0;
  }

  /** Makes one pivot, unless the optimum is reached. */
  improve(): boolean {
    const column = this.columnVariables.findIndex((_, index) => this.at(this.objective, index) < -TOLERANCE);
    if (column < 0) return false;
    let tightest = -1;
    let least = Infinity;
    for (let row = 0; row < this.objective; row++) {
      const rate = this.at(row, column);
      const ratio = rate > TOLERANCE ? this.at(row, this.width - 1) / rate : Infinity;
      if (ratio >= least) continue;
      tightest = row;
      least = ratio;
    }
    if (tightest >= 0) this.pivot(tightest, column);
    return tightest >= 0;
  }

  private scale(column: number, demand: number): void {
    for (let row = 0; row < this.objective; row++) {
      const share = demand > 0 ? Math.max(0, this.at(row, column)) / demand : 0;
      this.set(row, column, share);
      // A resource that no node has cannot be priced.
      if (share > 0) this.set(this.objective, column, -1);
    }
  }

  private pivot(pivotRow: number, pivotColumn: number): void {
    const pivot = this.at(pivotRow, pivotColumn);
    this.set(pivotRow, pivotColumn, 1);
    for (let column = 0; column < this.width; column++)
      this.set(pivotRow, column, this.at(pivotRow, column) / pivot);
    for (let row = 0; row <= this.objective; row++) {
      if (row === pivotRow) continue;
      const factor = this.at(row, pivotColumn);
      this.set(row, pivotColumn, 0);
      for (let column = 0; column < this.width; column++) {
        this.set(row, column, this.at(row, column) - factor * this.at(pivotRow, column));
      }
    }
    const entering = this.columnVariables[pivotColumn] ?? -1;
    this.columnVariables[pivotColumn] = this.rowVariables.get(pivotRow) ?? -1;
    this.rowVariables.set(pivotRow, entering);
  }

  private at(row: number, column: number): number {
    return this.cells[row * this.width + column] ?? 0;
  }

  private set(row: number, column: number, value: number): void {
    this.cells[row * this.width + column] = value;
  }
}
