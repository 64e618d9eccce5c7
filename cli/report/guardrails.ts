// The audit's findings, by team.
import { isKind, POD } from '../../policies/engine/kinds.js';
import { MARKET_CONFIG_MAP } from '../../policies/model/catalog/market-config-map.js';
import { compareText, groupBy } from '../../policies/model/collections.js';
import type { KubeObject, Labels, Pod } from '../../policies/model/kubernetes.js';
import { nameOf, valueAt } from '../../policies/model/objects.js';
import { auditObjects, censusFor, speaksForItself } from '../audit/audit-cluster.js';
import { isDenial } from '../check/report.js';
import type { Manifest } from '../input/index.js';
import type { ReadOptions, ReportInput } from './read.js';
import type { GuardrailFindings, TeamFinding } from './report.js';
import type { Owners } from './workloads.js';

export function guardrailFindingsOf(
  { reading, policies, live }: ReportInput,
  { teamOf }: Owners,
  options: ReadOptions,
): GuardrailFindings & { undecided: number } {
  const all = reading.objects as Manifest[];
  const census = censusFor(policies.enforced);
  for (const object of all) if (isKind(object, POD)) census?.add(object as Pod);
  const audited = {
    objects: all.filter(speaksForItself),
    complete: live && [...policies.enforced.factKinds()].filter((kind) => !live.forbidden.includes(kind)),
    published: all.find((object) => object.kind === 'ConfigMap' && nameOf(object) === MARKET_CONFIG_MAP),
    census,
  };
  // Here `--namespace` is for the objects of a file that name none, and narrows nothing.
  const { findings: found, unknown } = auditObjects(audited, policies, { ...options, namespace: undefined });

  /** A workload is of the team that pays for its pods. */
  const withPodLabels = (object: KubeObject): KubeObject => {
    const path = policies.enforced.workloadKindOf(object)?.templatePath;
    const ofPods = path ? (valueAt(object, `${path}.metadata.labels`) as Labels | undefined) : undefined;
    return { metadata: { ...object.metadata, labels: path ? ofPods : object.metadata.labels } };
  };
  const findings = found.map(({ object, finding }): TeamFinding => {
    const { policy, rule, path, message } = finding;
    const { kind, metadata } = object;
    const subject = { kind, namespace: metadata.namespace, name: nameOf(object) };
    return {
      team: teamOf(withPodLabels(object)),
      policy,
      rule,
      ...subject,
      path,
      message,
      wouldBeRefused: isDenial(finding),
    };
  });
  findings.sort((a, b) => compareText(a.team, b.team));
  const teams = [...groupBy(findings, ({ team }) => team)].map(([name, own]) => {
    const refused = own.filter(({ wouldBeRefused }) => wouldBeRefused).length;
    return { name, refused, warned: own.length - refused };
  });
  teams.sort((a, b) => b.refused - a.refused || b.warned - a.warned);
  return { policies: policies.policies.map(nameOf), teams, findings, undecided: unknown.length };
}
