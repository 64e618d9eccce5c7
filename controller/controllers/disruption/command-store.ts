import pLimit from 'p-limit';
import { RESOURCES } from '../../../kube/index.js';
import type { KubeObject } from '../../../policies/model/kubernetes.js';
import type { Context } from '../../operator/context.js';
import {
  COMMAND_LOG_NAME,
  type CommandLog,
  formatCommandLog,
  type NodeOutcome,
  parseCommandLog,
  type StartedCommand,
  type StoredCommandLog,
  withOutcomes,
} from '../../plan/disruption/command-log.js';

/** The leader's copy of the command log. Writes are locked by version, so a deposed leader overwrites nothing. */
export class CommandStore {
  private known: { log: CommandLog; resourceVersion?: string } | undefined;
  private readonly inTurn = pLimit(1);

  constructor(private readonly context: Context) {}

  read(): Promise<CommandLog> {
    return this.inTurn(async () => (await this.current()).log);
  }

  add(commands: readonly StartedCommand[]): Promise<void> {
    return this.update((log) => ({ ...log, commands: [...log.commands, ...commands] }));
  }

  /** Adds to the history, and forgets the commands that have ended. */
  record(outcomes: readonly NodeOutcome[], ended: readonly StartedCommand[] = []): Promise<void> {
    const endedIds = new Set(ended.map(idOf));
    return this.update((log) => {
      const commands = log.commands.filter((command) => !endedIds.has(idOf(command)));
      return withOutcomes({ ...log, commands }, outcomes, this.context.now());
    });
  }

  private async current(): Promise<{ log: CommandLog; resourceVersion?: string }> {
    if (this.known) return this.known;
    const { reader, namespace } = this.context;
    const stored = await reader.get<KubeObject & StoredCommandLog>(RESOURCES.configMaps, {
      name: COMMAND_LOG_NAME,
      namespace,
    });
    return (this.known = { log: parseCommandLog(stored), resourceVersion: stored?.metadata.resourceVersion });
  }

  private update(change: (log: CommandLog) => CommandLog): Promise<void> {
    return this.inTurn(async () => {
      const { writer, namespace } = this.context;
      const { log: before, resourceVersion } = await this.current();
      const log = change(before);
      // A write that fails may still have happened.
      this.known = undefined;
      const metadata = { name: COMMAND_LOG_NAME, namespace, resourceVersion };
      const written = await writer.saveConfigMap({ metadata, ...formatCommandLog(log) });
      this.known = { log, resourceVersion: written.metadata.resourceVersion };
    });
  }
}

/** A node is in at most one command. */
function idOf({ nodes }: StartedCommand): string | undefined {
  return nodes[0]?.nodeClaim;
}
