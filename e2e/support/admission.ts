import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { request, type RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';
import { parse } from 'yaml';
import { packagePath } from '../../cli/package-files.js';
import { eventually } from '../../cli/sandbox/wait.js';
import type { Cluster, Json } from './cluster.js';

export const POLICIES = '/apis/banister.dev/v1/guardrailpolicies';
export const VALIDATING = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/banister';
export const MUTATING = '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/banister';

/** What the API server sends when a person creates `object`. */
export function admissionReview(object: Json, changes: object = {}): Json {
  const [version, group = ''] = object.apiVersion.split('/').reverse();
  const kind = { group, version, kind: object.kind };
  const resource = { group, version, resource: `${object.kind.toLowerCase()}s` };
  const request = {
    uid: randomUUID(),
    kind,
    resource,
    requestKind: kind,
    requestResource: resource,
    name: object.metadata.name,
    namespace: object.metadata.namespace,
    operation: 'CREATE',
    userInfo: { username: 'developer', groups: ['system:authenticated'] },
    object,
    oldObject: null,
    dryRun: false,
    options: { kind: 'CreateOptions', apiVersion: 'meta.k8s.io/v1' },
  };
  return { kind: 'AdmissionReview', apiVersion: 'admission.k8s.io/v1', request: { ...request, ...changes } };
}

/** One call straight to a webhook, on a fresh connection. */
export async function post(
  url: string,
  body: string | Buffer,
  options: RequestOptions,
): Promise<{ code: number; body: string }> {
  const call = request(url, { method: 'POST', agent: false, ...options }).end(body);
  const [response] = (await once(call, 'response')) as [IncomingMessage];
  return { code: response.statusCode!, body: await text(response) };
}

/** The authorities that the API server is told to trust. */
export async function publishedCa(cluster: Cluster): Promise<string> {
  return atob((await cluster.api('GET', VALIDATING)).webhooks[0].clientConfig.caBundle);
}

/** A preset as it ships, with more of its `spec`. */
export function preset(name: 'baseline' | 'production', spec: object = {}): Json {
  const policy = parse(readFileSync(packagePath('policies', 'presets', `${name}.yaml`), 'utf8'));
  return { ...policy, spec: { ...policy.spec, ...spec } };
}

/** The CRDs of KEDA's ScaledObject and Argo's Rollout, as stand-ins with no schema. */
export async function installAddOns(cluster: Cluster): Promise<void> {
  const crd = (group: string, kind: string, subresources: object): Json => ({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${kind.toLowerCase()}s.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural: `${kind.toLowerCase()}s` },
      versions: [
        {
          name: 'v1alpha1',
          served: true,
          storage: true,
          subresources,
          schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
        },
      ],
    },
  });
  const scale = { specReplicasPath: '.spec.replicas', statusReplicasPath: '.status.replicas' };
  const crds = [crd('keda.sh', 'ScaledObject', {}), crd('argoproj.io', 'Rollout', { scale })];
  await cluster.apply(crds);
  await cluster.kubectl(['wait', '--for=condition=Established', '-f', '-'], crds);
}

/** Applies a policy, and waits until its status says that this version is in force. */
export async function putInForce(cluster: Cluster, policy: Json): Promise<void> {
  await cluster.apply([policy]);
  await untilInForce(cluster, policy.metadata.name);
}

export async function untilInForce(cluster: Cluster, name: string): Promise<void> {
  await eventually(async () => {
    const { metadata, status } = await cluster.api('GET', `${POLICIES}/${name}`);
    const ready = status?.conditions?.find((condition: Json) => condition.type === 'Ready');
    if (ready?.status === 'True' && ready.observedGeneration === metadata.generation) return true;
    throw new Error(`policy ${name} is not in force: ${JSON.stringify(ready)}`);
  });
}

/** The names of the rules in a denial or in warnings. */
export function rulesIn(output: string): string[] {
  return [...new Set([...output.matchAll(/(?<=^|\s)\[([a-z][\w-]*)\]/g)].map((match) => match[1]!))].sort();
}
