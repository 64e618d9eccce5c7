import { EVERY_ADDRESS, hostPortsOf } from '../../../policies/model/host-ports.js';
import { LABEL } from '../../../policies/model/labels.js';
import type { Cluster } from '../state/cluster.js';
import type { Tally } from '../state/tally.js';
import type { Constraint, CountNeed } from './constraint.js';

/** Counts a port's users on whichever address. */
const SOME_ADDRESS = 'some';

function usersOf(cluster: Cluster, port: string, address: string): Tally {
  return cluster.tallies.get(['port', port, address], () => ({ key: LABEL.hostname }));
}

export const hostPorts: Constraint = {
  reads: ({ spec }) => hostPortsOf(spec),
  mark({ pod, weights }, cluster) {
    for (const { port, address } of hostPortsOf(pod.spec) ?? []) {
      weights.set(usersOf(cluster, port, address), 1).set(usersOf(cluster, port, SOME_ADDRESS), 1);
    }
  },
  needs: ({ pod, weights }, cluster) =>
    (hostPortsOf(pod.spec) ?? []).flatMap(({ port, address }) => {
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
