import { createLock } from '../../operator/running.js';
import { type Ledger, type MoveRecord, type Outcome, withOutcomes } from '../../plan/disruption/ledger.js';
import type { Stage } from './stage.js';

/** The leader's copy of the ledger. A move is written here before anything is done for it. */
export class Journal {
  private known: Ledger | undefined;
  private readonly inTurn = createLock();

  constructor(private readonly stage: Stage) {}

  read(): Promise<Ledger> {
    return this.inTurn(() => this.current());
  }

  begin(moves: readonly MoveRecord[]): Promise<void> {
    return this.update((ledger) => ({ ...ledger, moves: [...ledger.moves, ...moves] }));
  }

  /** Forgets these moves, and remembers what came of them. */
  end(moves: readonly MoveRecord[], outcomes: readonly Outcome[]): Promise<void> {
    const idOf = ({ nodes }: MoveRecord): string | undefined => nodes[0]?.nodeClaim;
    const ended = new Set(moves.map(idOf));
    return this.update((ledger) => {
      const rest = ledger.moves.filter((move) => !ended.has(idOf(move)));
      return withOutcomes({ ...ledger, moves: rest }, outcomes, this.stage.now());
    });
  }

  private async current(): Promise<Ledger> {
    return (this.known ??= await this.stage.readLedger());
  }

  private update(change: (ledger: Ledger) => Ledger): Promise<void> {
    return this.inTurn(async () => {
      const next = change(await this.current());
      // A write that fails may still have happened.
      this.known = undefined;
      await this.stage.writeLedger(next);
      this.known = next;
    });
  }
}
