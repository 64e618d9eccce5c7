import { type Check, examine } from '../controller/providers/aws/doctor.js';
import { type KubeconfigChoice, messageOf, silentLogger } from '../kube/index.js';
import { serverVersion } from '../kube/version.js';
import { AWS_MODEL } from '../policies/providers/aws/model.js';
import type { Ec2NodeClass } from '../policies/providers/aws/node-class.js';
import type { AwsFlags } from './aws-options.js';
import { toJson } from './check/json.js';
import { listClusterObjects, withReadOnlyClient } from './input/cluster.js';
import { type InputProblem, readInput } from './input/index.js';
import { printResult } from './output.js';
import { paint, printable, type Style } from './terminal.js';

export interface DoctorFlags extends AwsFlags, KubeconfigChoice {
  clusterName: string;
  kubernetesVersion?: string;
  output: 'text' | 'json';
}

interface Subjects {
  nodeClasses: Ec2NodeClass[];
  version?: string;
  problems?: InputProblem[];
  /** Why there is no class, if there is none. */
  absence: string;
}

const STYLES: Record<Check['result'], Style> = {
  ok: 'green',
  warning: 'yellow',
  failed: 'red',
  untested: 'dim',
};

/** Somebody is waiting, so it gives up sooner than the controller does. */
const IMPATIENT = { sdk: { maxAttempts: 2 }, timing: { requestTimeoutMs: 20_000 } };

export async function runDoctor(paths: string[], flags: DoctorFlags): Promise<void> {
  const subjects = paths.length > 0 ? await fromFiles(paths) : await fromCluster(flags);
  const version = flags.kubernetesVersion ?? subjects.version;
  const kubernetesVersion = version === undefined ? undefined : () => Promise.resolve(version);
  const options = { ...flags, ...IMPATIENT, kubernetesVersion, logger: silentLogger };
  const checks = await examine(options, subjects.nodeClasses);
  if (subjects.nodeClasses.length === 0) {
    checks.push({ name: 'EC2NodeClass', result: 'warning', detail: `none was checked: ${subjects.absence}` });
  }
  const report = flags.output === 'json' ? toJson({ checks }) : checks.map(formatCheck).join('');
  printResult(
    report,
    checks.some(({ result }) => result === 'failed'),
    subjects.problems,
  );
}

function formatCheck({ name, result, detail }: Check): string {
  return `${paint(STYLES[result], result.padEnd(8))}  ${printable(`${name}: ${detail}`)}\n`;
}

async function fromFiles(paths: string[]): Promise<Subjects> {
  const { objects, problems } = await readInput(paths);
  const nodeClasses = objects.map(({ object }) => object).filter(({ kind }) => kind === 'EC2NodeClass');
  return { nodeClasses: nodeClasses.map(asNodeClass), problems, absence: 'the input has none' };
}

/** AWS can be checked before there is any access to the cluster. */
function fromCluster(choice: KubeconfigChoice): Promise<Subjects> {
  return withReadOnlyClient(choice, async (client) => {
    const { objects, forbidden } = await listClusterObjects(client, [
      { ...AWS_MODEL.nodeClass, namespaced: false },
    ]);
    const absence = forbidden.length > 0 ? 'you may not list them' : 'the cluster has none';
    return { nodeClasses: objects.map(asNodeClass), version: await serverVersion(client), absence };
  }).catch((error: unknown) => ({ nodeClasses: [], absence: messageOf(error) }));
}

function asNodeClass(object: Pick<Ec2NodeClass, 'metadata'>): Ec2NodeClass {
  return { spec: {}, ...object };
}
