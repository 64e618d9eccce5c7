import type { Container, PodSpec } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { isSidecar } from '../../../policies/model/pods.js';
import type { Cluster } from '../cluster/cluster.js';
import type { Tally } from '../cluster/tally.js';
import type { Constraint, CountNeed } from './constraint.js';

const EVERY_ADDRESS = '0.0.0.0';
/** Counts a port's users on whichever address. */
const SOME_ADDRESS = 'some';

interface HostPort {
  port: string;
  address: string;
}

const hasPorts = (container: Container): boolean => container.ports !== undefined;

function portsOf({ containers, initContainers, hostNetwork }: PodSpec): HostPort[] | undefined {
  if (!containers.some(hasPorts) && !initContainers?.some(hasPorts)) return undefined;
  return [...containers, ...(initContainers ?? []).filter(isSidecar)]
    .flatMap((container) => container.ports ?? [])
    .flatMap(({ hostPort, containerPort, protocol, hostIP }) => {
      const port = hostPort || (hostNetwork ? containerPort : undefined);
      return port ? [{ port: `${port}/${protocol || 'TCP'}`, address: hostIP || EVERY_ADDRESS }] : [];
    });
}

function usersOf(cluster: Cluster, port: string, address: string): Tally {
  return cluster.tallies.get(['port', port, address], () => ({ key: LABEL.hostname }));
}

export const hostPorts: Constraint = {
  reads: ({ spec }) => portsOf(spec),
  mark({ pod, weights }, cluster) {
    for (const { port, address } of portsOf(pod.spec) ?? []) {
      weights.set(usersOf(cluster, port, address), 1).set(usersOf(cluster, port, SOME_ADDRESS), 1);
    }
  },
  needs: ({ pod, weights }, cluster) =>
    (portsOf(pod.spec) ?? []).flatMap(({ port, address }) => {
      const rivals = address === EVERY_ADDRESS ? [SOME_ADDRESS] : [address, EVERY_ADDRESS];
      return rivals.map((rival): CountNeed => {
        const tally = usersOf(cluster, port, rival);
        return {
          kind: 'count',
          text: `host port ${port}`,
          remedy: 'Use another host port.',
          tally,
          ceiling: () => weights.get(tally) ?? 0,
        };
      });
    }),
};
