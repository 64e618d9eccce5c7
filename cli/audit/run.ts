import { HOUR } from '../../policies/model/duration.js';
import { findingJson, toJson } from '../check/json.js';
import type { AuditOptions } from '../commands/audit.js';
import { withReadOnlyClient } from '../input/cluster.js';
import { finish } from '../output.js';
import { loadPolicies } from '../policy-input.js';
import { draftExceptions } from './exceptions.js';
import { refusals, refusedOperators } from './groups.js';
import { type Sighting, type Survey, surveyCluster } from './survey.js';
import { surveyText } from './text.js';

export async function runAudit(options: AuditOptions): Promise<void> {
  const given = await loadPolicies(options);
  if (given.problems.length > 0) return finish('', false, given.problems);
  const survey = await withReadOnlyClient(options, (client) => surveyCluster(client, given, options));
  if (options.output !== 'exceptions') {
    const result = options.output === 'json' ? surveyJson(survey) : surveyText(survey, options.all);
    return finish(result, refusals(survey.findings).length > 0);
  }
  if (survey.unreadable.length > 0) {
    process.stderr.write(
      `warning: you may not list ${survey.unreadable.join(', ')}, so drafts may be missing\n`,
    );
  }
  // Drafting is not a check, so it succeeds whatever it finds.
  finish(draftExceptions(survey.findings, new Date(Date.now() + options.expiresInDays * 24 * HOUR)), false);
}

function surveyJson({ findings, unknown, ...rest }: Survey): string {
  const entry = ({ finding, object }: Sighting): object => ({
    ...findingJson(finding, object),
    wouldBeRefused: finding.action === 'deny',
  });
  const operators = refusedOperators(findings);
  return toJson({ findings: findings.map(entry), unknown: unknown.map(entry), operators, ...rest });
}
