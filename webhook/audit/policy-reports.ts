// wgpolicyk8s.io reports, which tools such as Policy Reporter show beside those of other engines.
import { createHash } from 'node:crypto';
import { ignoreNotFound, isForbidden, type KubeClient, type Resource } from '../../kube/index.js';
import type { KubeObject, ObjectMeta } from '../../policies/model/kubernetes.js';
import type { NamespaceResults, Result, AuditCounts } from './scan.js';

const NAME = 'banister';
const DIGEST = 'banister.dev/digest';
const OMITTED = 'banister.dev/omitted-results';

/** Makes the reports of one resource match the audit: one for each namespace with findings, written only on change. */
export async function writeReports(
  client: KubeClient,
  resource: Resource,
  auditCounts: AuditCounts,
): Promise<void> {
  const stale = new Map<string, ObjectMeta>();
  for await (const { items } of client.batches<KubeObject>(resource, {
    fieldSelector: `metadata.name=${NAME}`,
    pageSize: 20,
  })) {
    for (const { metadata } of items) stale.set(metadata.namespace ?? '', metadata);
  }
  for (const [namespace, found] of auditCounts.byNamespace) {
    if (resource.namespaced === (namespace === '')) continue;
    const report = reportOf(namespace, found, stale.get(namespace));
    const isUnchanged = stale.get(namespace)?.annotations?.[DIGEST] === report.metadata.annotations?.[DIGEST];
    if (!isUnchanged)
      await (stale.has(namespace) ? client.replace(resource, report) : client.create(resource, report)).catch(
        ignoreClosedNamespace,
      );
    stale.delete(namespace);
  }
  for (const metadata of stale.values()) await client.delete(resource, metadata);
}

function ignoreClosedNamespace(error: unknown): void {
  if (!isForbidden(error) || !String(error).includes('being terminated')) ignoreNotFound(error);
}

function reportOf(
  namespace: string,
  { violations, unknown, results }: NamespaceResults,
  stored: ObjectMeta | undefined,
): KubeObject {
  const content = { summary: { fail: violations, error: unknown }, results: results.map(entryOf) };
  const annotations = {
    [DIGEST]: createHash('sha256').update(JSON.stringify(content)).digest('hex'),
    [OMITTED]: String(violations + unknown - results.length),
  };
  const labels = { 'app.kubernetes.io/managed-by': 'banister' };
  const { resourceVersion } = stored ?? {};
  return {
    metadata: { name: NAME, namespace: namespace || undefined, resourceVersion, labels, annotations },
    ...content,
  };
}

function entryOf({ policy, rule, type, mode, isUnknown, message, object }: Result): object {
  const result = isUnknown ? 'error' : 'fail';
  return {
    source: NAME,
    policy,
    rule,
    category: type,
    result,
    scored: true,
    message,
    resources: [object],
    properties: { mode },
  };
}
