import pLimit from 'p-limit';
import { deployment, disruptionBudget } from './builders.js';
import type { Cluster, Json } from './cluster.js';

/** With enough settings to be stored at about 11 KB, as real ones are. */
function service(name: string, namespace: string): Json {
  const made = deployment(name, { namespace, replicas: 3 });
  made.spec.template.spec.containers[0].env = Array.from({ length: 60 }, (_, index) => ({
    name: `APPLICATION_SETTING_${index}`,
    value: `https://service-${index}.example.test/a/path/of/ordinary/length`,
  }));
  return made;
}

/** Makes a namespace of Deployments named `app-0` and so on, each with a PDB and old ReplicaSets. */
export async function crowdedNamespace(
  cluster: Cluster,
  namespace: string,
  { deployments, revisions }: { deployments: number; revisions: number },
): Promise<void> {
  const create = (group: string, plural: string, object: Json) =>
    cluster.api('POST', `/apis/${group}/v1/namespaces/${namespace}/${plural}`, object);
  await cluster.createNamespace(namespace);
  await pLimit(8).map([...Array(deployments).keys()], async (index) => {
    const name = `app-${index}`;
    const { metadata, spec } = await create('apps', 'deployments', service(name, namespace));
    await create('policy', 'poddisruptionbudgets', disruptionBudget(name, { minAvailable: 1 }, namespace));
    const owner = { apiVersion: 'apps/v1', kind: 'Deployment', name, uid: metadata.uid, controller: true };
    for (let revision = 0; revision < revisions; revision++) {
      await create('apps', 'replicasets', {
        metadata: { name: `${name}-${revision}`, labels: { app: name }, ownerReferences: [owner] },
        spec: { replicas: 0, selector: spec.selector, template: spec.template },
      });
    }
  });
}
