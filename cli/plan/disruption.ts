// What `plan` and `explain node` say about removing nodes.
import { disrupt } from '../../controller/plan/disrupt.js';
import {
  type Ledger,
  LEDGER_NAME,
  type LedgerData,
  parseLedger,
} from '../../controller/plan/disruption/ledger.js';
import { explainDisruption, formatDisruptionPlan, isNamed } from '../../controller/plan/disruption/report.js';
import type { DisruptionPlan, Move } from '../../controller/plan/disruption/types.js';
import type { PodController } from '../../policies/model/kubernetes.js';
import { groupOf, nameOf } from '../../policies/model/objects.js';
import type { Reading, Section } from './sections.js';

export function disruptionSection(reading: Reading): Section | undefined {
  if (reading.snapshot.nodeClaims.length === 0) return undefined;
  const { plan } = decide(reading);
  return {
    key: 'disruption',
    json: { ...plan, moves: plan.moves.map(jsonOf) },
    lines: formatDisruptionPlan(plan),
  };
}

export function disruptionOfNode(reading: Reading, name: string): Section | undefined {
  const { plan, ledger } = decide(reading);
  const lines = explainDisruption(plan, name, ledger);
  if (lines.length === 0) return undefined;
  const isIt = isNamed(name);
  const json = {
    history: ledger.history.filter(isIt),
    begun: ledger.moves.find(({ nodes }) => nodes.some(isIt))?.reason,
    removal: plan.removals.find(isIt),
    move: plan.moves.filter(({ nodes }) => nodes.some(isIt)).map(jsonOf)[0],
    blocked: plan.blocked.find(isIt),
  };
  return { key: 'disruption', json, lines };
}

function decide({ snapshot, objects }: Reading): { plan: DisruptionPlan; ledger: Ledger } {
  const stored = objects.find((object) => object.kind === 'ConfigMap' && nameOf(object) === LEDGER_NAME);
  const ledger = parseLedger(stored as LedgerData | undefined);
  const deployments = objects.filter((object) => object.kind === 'Deployment' && groupOf(object) === 'apps');
  return {
    ledger,
    plan: disrupt(snapshot, undefined, { ledger, deployments: deployments as PodController[] }),
  };
}

function jsonOf(move: Move): object {
  const launches = move.launches.map(({ nodePool, instanceType, zone, capacityType, pricePerHour, pods }) => {
    return { nodePool, instanceType, zone, capacityType, pricePerHour, pods };
  });
  return { ...move, launches };
}
