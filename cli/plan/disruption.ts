// What `plan` and `explain node` say about removing nodes.
import { disrupt } from '../../controller/plan/disrupt.js';
import {
  type CommandLog,
  COMMAND_LOG_NAME,
  type StoredCommandLog,
  parseCommandLog,
} from '../../controller/plan/disruption/command-log.js';
import { explainDisruption, formatDisruptionPlan, isNamed } from './disruption-text.js';
import type { BlockedNode, DisruptionPlan, Command } from '../../controller/plan/disruption/command.js';
import { nameOf } from '../../policies/model/objects.js';
import type { Reading } from './input.js';

/** Lines for text output, and a value for JSON. */
interface Section {
  json: unknown;
  lines: string[];
}

export function disruptionSection(reading: Reading): Section | undefined {
  if (reading.snapshot.nodeClaims.length === 0) return undefined;
  const { plan } = decide(reading);
  const { removals, commands, blocked, savingPerHour } = plan;
  return {
    json: { removals, moves: commands.map(jsonOf), blocked, savingPerHour },
    lines: formatDisruptionPlan(plan),
  };
}

/** It may be asked about a node that is gone. */
export function disruptionOfNode(
  reading: Reading,
  name: string,
  isThere: boolean,
): (Section & { blockedBy?: string }) | undefined {
  const { plan, log } = decide(reading);
  const lines = explainDisruption(plan, name, log, isThere);
  if (lines.length === 0) return undefined;
  const isIt = isNamed(name);
  const json = {
    history: log.history.filter(isIt),
    begun: log.commands.find(({ nodes }) => nodes.some(isIt))?.reason,
    removal: plan.removals.find(isIt),
    move: plan.commands.filter(({ nodes }) => nodes.some(isIt)).map(jsonOf)[0],
    blocked: plan.blocked.find(isIt),
  };
  return { json, lines, blockedBy: json.blocked?.code };
}

export function blockedNodesOf(reading: Reading): BlockedNode[] {
  return decide(reading).plan.blocked;
}

function decide({ snapshot, objects }: Reading): { plan: DisruptionPlan; log: CommandLog } {
  const stored = objects.find((object) => object.kind === 'ConfigMap' && nameOf(object) === COMMAND_LOG_NAME);
  const log = parseCommandLog(stored as StoredCommandLog | undefined);
  return { log, plan: disrupt(snapshot, { log }) };
}

function jsonOf(command: Command): object {
  const launches = command.launches.map(
    ({ nodePool, instanceType, zone, capacityType, pricePerHour, pods }) => {
      return { nodePool, instanceType, zone, capacityType, pricePerHour, pods };
    },
  );
  return { ...command, launches };
}
