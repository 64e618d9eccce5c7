// The linear programme that covers total demand with fractions of nodes. Its dual prices say what a
// millicore, a byte and a pod slot are worth, and its value is a bound that no plan can beat.

export interface Cover {
  /** What one such node gives of each resource. */
  room: readonly number[];
  cost: number;
}

const TOLERANCE = 1e-12;
const MAX_PIVOTS = 200;

/** The prices that value `demand` highest while no node is worth more than it costs. By the simplex method. */
export function dualPrices(demand: readonly number[], covers: readonly Cover[]): number[] {
  const tableau = new Tableau(demand, covers);
  for (let pivots = 0; pivots < MAX_PIVOTS && tableau.improve(); pivots++);
  return demand.map((amount, resource) => (amount > 0 ? tableau.valueOf(resource) / amount : 0));
}

/** A condensed tableau. Each resource is scaled by its demand, so that bytes and cores weigh alike. */
class Tableau {
  private readonly cells: Float64Array;
  private readonly width: number;
  private readonly objective: number;
  /** The variable of each column and of each row: a resource's number, or -1 for a slack. */
  private readonly columnVariables: number[];
  private readonly rowVariables: number[];

  constructor(demand: readonly number[], covers: readonly Cover[]) {
    this.width = demand.length + 1;
    this.objective = covers.length;
    this.cells = new Float64Array((covers.length + 1) * this.width);
    this.columnVariables = demand.map((_, resource) => resource);
    this.rowVariables = covers.map(() => -1);
    covers.forEach(({ cost }, row) => this.set(row, demand.length, cost));
    demand.forEach((amount, column) => {
      // A resource that no node has cannot be priced.
      if (amount <= 0 || !covers.some(({ room }) => (room[column] ?? 0) > 0)) return;
      covers.forEach(({ room }, row) => this.set(row, column, Math.max(0, room[column] ?? 0) / amount));
      this.set(this.objective, column, -1);
    });
  }

  valueOf(resource: number): number {
    const row = this.rowVariables.indexOf(resource);
    return row < 0 ? 0 : Math.max(0, this.at(row, this.width - 1));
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
      if (ratio < least) [tightest, least] = [row, ratio];
    }
    if (tightest >= 0) this.pivot(tightest, column);
    return tightest >= 0;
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
    this.columnVariables[pivotColumn] = this.rowVariables[pivotRow] ?? -1;
    this.rowVariables[pivotRow] = entering;
  }

  private at(row: number, column: number): number {
    return this.cells[row * this.width + column] ?? 0;
  }

  private set(row: number, column: number, value: number): void {
    this.cells[row * this.width + column] = value;
  }
}
