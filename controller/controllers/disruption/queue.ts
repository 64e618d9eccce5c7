// Carries out commands: store, taint, launch the replacements, wait for them, surge, delete. Each step is read
// off the cluster, so a new leader can take the next.
import { createHash } from 'node:crypto';
import { ignoreNotFound, isConflict, messageOf } from '../../../kube/index.js';
import { formatDuration } from '../../../policies/model/duration.js';
import { ANNOTATION } from '../../../policies/model/labels.js';
import { hasCondition, isDeleting, nameOf } from '../../../policies/model/objects.js';
import { isDisrupted } from '../../../policies/model/taints.js';
import type { Context } from '../../operator/context.js';
import { createNodeClaim } from '../../operator/node-claims.js';
import { inParallel } from '../../operator/running.js';
import { type NodeToDrain, whyUndo } from '../../plan/disruption/blockers.js';
import { type NodeOutcome, shortUid, type StartedCommand } from '../../plan/disruption/command-log.js';
import type { Command, NodeRef } from '../../plan/disruption/command.js';
import { find, type Snapshot } from '../../plan/state/snapshot.js';
import { disruptNodeClaim, setDisruptedTaint, WRITES_AT_ONCE } from '../termination/actions.js';
import { cleanUp } from './clean-up.js';
import type { CommandStore } from './command-store.js';
import { announce, reportFailed, reportStarted } from './report.js';
import { surge } from './surge.js';

/** Commands under way take at most this much of the ConfigMap. Further ones wait for the next plan. */
const MOST_BYTES = 400_000;

/** A command that is over. With `undone`, which says why, its nodes stay. */
interface Ending {
  undone?: string;
  failed?: NodeOutcome['failed'];
}

export class CommandQueue {
  /** When this process first saw all of a command's nodes tainted. */
  private readonly taintedAt = new WeakMap<StartedCommand, number>();

  constructor(
    private readonly context: Context,
    private readonly store: CommandStore,
  ) {}

  /** `planned` is the snapshot that the commands were decided on. */
  start(commands: readonly Command[], planned: Snapshot): Promise<void> {
    const { context, store } = this;
    return context.exclusively(async () => {
      let bytes = JSON.stringify((await store.read()).commands).length;
      const starting = this.stillValid(commands, planned)
        .map((command) => ({ command, started: toStarted(command, planned, context.now()) }))
        .filter(({ started }) => (bytes += JSON.stringify(started).length) <= MOST_BYTES);
      if (starting.length === 0) return;
      await store.add(starting.map(({ started }) => started));
      await inParallel(starting, WRITES_AT_ONCE, ({ command, started }) => this.launch(command, started));
    });
  }

  /** Takes each command as far as it can go now, and ends those that are done or must be undone. */
  async advance(): Promise<void> {
    const { commands } = await this.store.read();
    if (commands.length === 0) return;
    const snapshot = this.context.state.snapshot();
    const ended = new Map<StartedCommand, Ending>();
    await inParallel(commands, WRITES_AT_ONCE, async (command) => {
      const ending = await this.step(command, snapshot);
      if (ending) ended.set(command, ending);
    }).finally(() => this.end(ended));
  }

  /** Provisioning went on while the plan was made. It may have used up a limit, or chosen one of these nodes. */
  private stillValid(commands: readonly Command[], planned: Snapshot): Command[] {
    const { nodeClaims, nominations } = this.context.state.snapshot();
    const hasLaunched = nodeClaims.some((nodeClaim) => !find(planned.nodeClaims, nameOf(nodeClaim)));
    const nominated = new Set(nominations.values());
    const isFree = (ref: NodeRef): boolean =>
      this.remaining([ref]).length > 0 && !nominated.has(ref.nodeClaim);
    return commands.filter(
      ({ nodes, launches }) => !(hasLaunched && launches.length > 0) && nodes.every(isFree),
    );
  }

  private async launch(command: Command, { replacements }: StartedCommand): Promise<void> {
    const { context } = this;
    reportStarted(context, command);
    for (const { node } of this.remaining(command.nodes)) {
      // Kubelets write to their nodes often. After a conflict, the next step sets the taint.
      await setDisruptedTaint(context, node, true).catch(
        (error: unknown) => isConflict(error) || ignoreNotFound(error),
      );
    }
    const replaces = command.nodes.map(({ nodeClaim }) => nodeClaim).join(',');
    for (const [index, launch] of command.launches.entries()) {
      const annotations = { ...launch.nodeClaim.metadata.annotations, [ANNOTATION.replaces]: replaces };
      const metadata = { ...launch.nodeClaim.metadata, name: replacements[index], annotations };
      const nodeClaim = { ...launch.nodeClaim, metadata };
      await createNodeClaim(context, { ...launch, nodeClaim }, command.reason.toLowerCase());
    }
  }

  /** Returns nothing while the command is still under way. */
  private async step(command: StartedCommand, snapshot: Snapshot): Promise<Ending | undefined> {
    const { context, taintedAt } = this;
    const { state, reader, timings, now } = context;
    const nodes = this.remaining(command.nodes);
    if (nodes.length === 0) return {};
    const undo = this.replacementFailure(command) ?? this.objection(command, snapshot);
    if (undo) return undo;

    for (const { node } of nodes.filter(({ node }) => !isDisrupted(node.spec?.taints))) {
      taintedAt.delete(command);
      await setDisruptedTaint(context, node, true);
    }
    const since = taintedAt.get(command) ?? now();
    taintedAt.set(command, since);
    // A binding that the scheduler chose before it saw the taint needs a moment to land.
    if (now() - since < timings.taintSettle) return undefined;
    if (!command.replacements.every((name) => this.isUp(name))) return undefined;

    const isLate = now() - command.startedAt > 2 * timings.replacementTimeout;
    try {
      const waiting = await surge(context, command.surge);
      if (waiting && isLate)
        return { undone: `pod ${waiting} could not hand over to a new one`, failed: 'Node' };
      if (waiting) return undefined;
      await Promise.all(nodes.map(({ node }) => state.catchUpOnPods(reader, nameOf(node))));
      const lastObjection = this.objection(command, snapshot);
      if (lastObjection) return lastObjection;
      for (const { nodeClaim } of nodes) await disruptNodeClaim(context, nodeClaim, command.reason);
      return {};
    } catch (error) {
      // A write that is always refused, as by another webhook, must not keep the nodes tainted for ever.
      if (!isLate) throw error;
      return { undone: messageOf(error), failed: 'Node' };
    }
  }

  /** Leaves out the nodes that are already being deleted, by this command or for any other reason. */
  private remaining(nodes: readonly NodeRef[]): NodeToDrain[] {
    const { state } = this.context;
    return nodes.flatMap((ref) => {
      const nodeClaim = state.nodeClaims.get(ref.nodeClaim);
      const node = nodeClaim && !isDeleting(nodeClaim) && state.nodeOf(nodeClaim);
      return node ? [{ nodeClaim, node, pods: state.podsOn(nameOf(node)) }] : [];
    });
  }

  private objection(command: StartedCommand, snapshot: Snapshot): Ending | undefined {
    const [undone] = this.remaining(command.nodes).flatMap((node) => whyUndo(snapshot, command, node) ?? []);
    // Trying again at once costs nothing, unless it launches nodes each time.
    return undone ? { undone, failed: command.replacements.length > 0 ? 'Node' : undefined } : undefined;
  }

  private replacementFailure({ replacements, startedAt }: StartedCommand): Ending | undefined {
    const { state, timings, now } = this.context;
    for (const name of replacements) {
      const nodeClaim = state.nodeClaims.get(name);
      if (!nodeClaim || isDeleting(nodeClaim))
        return { undone: `its replacement ${name} did not come up`, failed: 'Node' };
      if (this.isUp(name) || now() - startedAt <= timings.replacementTimeout) continue;
      const undone = `its replacement ${name} was not ready within ${formatDuration(timings.replacementTimeout)}`;
      return { undone, failed: 'Pool' };
    }
    return undefined;
  }

  private isUp(name: string): boolean {
    const { state } = this.context;
    const nodeClaim = state.nodeClaims.get(name);
    const node = nodeClaim && hasCondition(nodeClaim, 'Initialized') && state.nodeOf(nodeClaim);
    return node ? hasCondition(node, 'Ready') : false;
  }

  private async end(ended: ReadonlyMap<StartedCommand, Ending>): Promise<void> {
    if (ended.size === 0) return;
    const { context, store } = this;
    const at = context.now();
    const outcomes: NodeOutcome[] = [];
    for (const [command, { undone, failed }] of ended) {
      const { nodes, reason, message } = command;
      if (failed) reportFailed(context, command);
      for (const ref of nodes) {
        if (undone === undefined || this.remaining([ref]).length === 0) {
          outcomes.push({ ...ref, at, reason, message });
          announce(context, ref, 'normal', 'DisruptionTerminating', `${reason}: ${message}`);
        } else {
          if (failed) outcomes.push({ ...ref, at, reason, message: undone, failed });
          announce(
            context,
            ref,
            failed ? 'warning' : 'normal',
            'DisruptionUndone',
            `The node stays: ${undone}`,
          );
        }
      }
    }
    await store.record(outcomes, [...ended.keys()]);
    if ([...ended.values()].some(({ undone }) => undone)) await cleanUp(context, await store.read());
  }
}

/** Replacements are named beforehand, so that the log knows them whenever the process dies. */
function toStarted(command: Command, planned: Snapshot, startedAt: number): StartedCommand {
  const { reason, message, nodes, surge } = command;
  const replacements = command.launches.map(({ nodePool }, index) => {
    const suffix = createHash('sha256').update(`${nodes[0]?.nodeClaim} ${startedAt} ${index}`).digest('hex');
    return `${nodePool.slice(0, 54).replace(/\.$/, '')}-${suffix.slice(0, 8)}`;
  });
  const pods = command.pods.flatMap((key) => find(planned.pods, key) ?? []).map(shortUid);
  return { reason, message, startedAt, nodes, replacements, pods, surge };
}
