import { EVERY_ADDRESS, hostPortsOf } from '../../../policies/model/host-ports.js';
import { LABEL } from '../../../policies/model/labels.js';
import type { Cluster } from '../state/cluster.js';
import type { TopologyGroup } from '../state/topology-group.js';
import type { Constraint, CountNeed } from './constraint.js';

/** Counts a port's users on whichever address. */
const SOME_ADDRESS = 'some';

function usersOf(cluster: Cluster, port: string, address: string): TopologyGroup {
  return cluster.topologies.get(['port', port, address], () => ({ key: LABEL.hostname }));
}

export const hostPorts: Constraint = {
  reads: ({ spec }) => hostPortsOf(spec),
  register({ pod, weights }, cluster) {
    for (const { port, address } of hostPortsOf(pod.spec) ?? []) {
      weights.set(usersOf(cluster, port, address), 1).set(usersOf(cluster, port, SOME_ADDRESS), 1);
    }
  },
  needs: ({ pod, weights }, cluster) =>
    (hostPortsOf(pod.spec) ?? []).flatMap(({ port, address }) => {
      const rivals = address === EVERY_ADDRESS ? [SOME_ADDRESS] : [address, EVERY_ADDRESS];
      return rivals.map((rival): CountNeed => {
        const topology = usersOf(cluster, port, rival);
        return {
          kind: 'count',
          text: `host port ${port}`,
          remedy: 'Use another host port.',
          topology,
          ceiling: () => weights.get(topology) ?? 0,
        };
      });
    }),
};
