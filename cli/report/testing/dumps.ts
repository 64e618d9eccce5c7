import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ownedBy } from '../../../policies/testing/objects.js';
import { buildReport } from '../build.js';
import { readReportInput } from '../read.js';

const OPTIONS = { namespace: 'default', banisterNamespace: 'banister-system', groupBy: 'team' };
const silent = () => undefined;

/** An m5.4xlarge costs $0.768 an hour. Its 16 CPUs and 72 GiB weigh as 24 CPUs, so that one CPU costs $0.032. */
export function groupNode(
  name: string,
  {
    zone = 'a',
    type = 'm5.4xlarge',
    labels = {},
    allocatable = {},
    taints = undefined,
    annotations = undefined,
  } = {},
) {
  const size = { cpu: '16', memory: '72Gi', pods: '110', ...allocatable };
  const standard = {
    'eks.amazonaws.com/nodegroup': 'old',
    'kubernetes.io/hostname': name,
    'kubernetes.io/arch': 'amd64',
    'kubernetes.io/os': 'linux',
    'node.kubernetes.io/instance-type': type,
    'topology.kubernetes.io/zone': `us-east-1${zone}`,
  };
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { ...standard, ...labels }, annotations },
    spec: { taints },
    status: { allocatable: size, capacity: size, conditions: [{ type: 'Ready', status: 'True' }] },
  };
}

/** One running pod on each of the nodes. `kind: 'Pod'` gives them no controller. */
export function replicas(
  name: string,
  nodes: string[],
  {
    kind = 'Deployment',
    namespace = 'shop',
    cpu = '1',
    memory = '1Gi',
    requests = {},
    labels = {},
    annotations = undefined,
    spec = {},
    ready = 'True',
  } = {},
) {
  const isDeployment = kind === 'Deployment';
  const owner = isDeployment
    ? ownedBy('ReplicaSet', `${name}-abc`)
    : ownedBy(kind, name, kind === 'Job' ? 'batch/v1' : 'apps/v1');
  const resources = { requests: { cpu, memory, ...requests }, limits: requests };
  return nodes.map((nodeName, index) => ({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: `${name}-${index}`,
      namespace,
      labels: { app: name, ...(isDeployment && { 'pod-template-hash': 'abc' }), ...labels },
      annotations,
      ...(kind !== 'Pod' && owner),
    },
    spec: { nodeName, containers: [{ name: 'app', image: 'example.test/app:1', resources }], ...spec },
    status: { phase: 'Running', conditions: [{ type: 'Ready', status: ready }] },
  }));
}

export async function inputFrom(objects, options = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'banister-report-'));
  try {
    const file = join(folder, 'dump.json');
    writeFileSync(file, JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects.flat() }));
    const input = await readReportInput([file], { ...OPTIONS, ...options }, silent);
    if ('problems' in input) throw new Error(JSON.stringify(input.problems));
    return input;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Lists among the objects are flattened. */
export async function reportOn(objects, options = {}) {
  return buildReport(await inputFrom(objects, options), { ...OPTIONS, ...options } as never, silent);
}
