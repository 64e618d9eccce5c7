import { explanationOf } from '../../policies/engine/messages.js';
import type { Finding } from '../../policies/engine/rule.js';
import { nameOf } from '../../policies/model/objects.js';
import type { Manifest } from '../input/index.js';
import { printable } from '../terminal.js';
import { unseenJson } from '../unseen-workloads.js';
import type { Judged, Report } from './report.js';

/** JSON that is also safe to show in a terminal or a CI log. The escapes read back as the same text. */
export function toJson(value: unknown, replacer?: (key: string, value: unknown) => unknown): string {
  return `${JSON.stringify(value, replacer, 2).replace(/[\u007F-\uFFFF]+|##(?:vso)?\[/gi, printable)}\n`;
}

function identity(object: Manifest): object {
  return { kind: object.kind, namespace: object.metadata.namespace ?? '', name: nameOf(object) };
}

export function findingJson(finding: Finding, object: Manifest, place?: object): object {
  const { policy, rule, type, mode, path } = finding;
  return { policy, rule, type, mode, ...identity(object), ...place, path, message: explanationOf(finding) };
}

export function jsonReport({ results, problems, notes, unseen }: Report): string {
  const located = (findings: Finding[], { object, source }: Judged): object[] =>
    findings.map((each) => findingJson(each, object, { file: source.file, line: source.lineOf(each.path) }));
  const mutations = ({ object, source, mutation }: Judged): object[] =>
    (mutation?.changes ?? []).map((each) => ({
      ...identity(object),
      file: source.file,
      line: source.lineOf(),
      ...each,
    }));
  return toJson({
    findings: results.flatMap((result) => located(result.findings, result)),
    unknown: results.flatMap((result) => located(result.unknown, result)),
    excepted: results.flatMap((result) =>
      result.excepted.map((each) => ({ ...located([each], result)[0], exception: each.exception })),
    ),
    unseen: unseen.map((each) => ({
      ...unseenJson(each),
      file: each.source.file,
      line: each.source.lineOf(),
    })),
    mutations: results.flatMap(mutations),
    errors: problems,
    notes,
  });
}
