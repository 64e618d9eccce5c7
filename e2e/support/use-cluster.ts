import { afterAll, beforeAll } from '@jest/globals';
import { Cluster, type ClusterOptions } from './cluster.js';

/** Set by `environment.js`, which calls each one when a test or a hook fails. */
declare const failureListeners: Set<() => void>;

const FIRST_INSTALL_TIMEOUT_MS = 900_000;

/** With these a control plane takes about a third less CPU. Benchmarks do not use them. */
const FRUGAL_GO = { GOGC: '400', GOMAXPROCS: '1' };
const FRUGAL_API_SERVER = ['--enable-priority-and-fairness=false'];

/** A cluster that is up for the tests of the enclosing file or `describe`, and shows its logs when one fails. */
export function useCluster(options?: ClusterOptions): Cluster {
  const cluster = new Cluster();
  const showLogs = () => void process.stderr.write(cluster.recentLogs());
  beforeAll(async () => {
    failureListeners.add(showLogs);
    const apiserver = [...FRUGAL_API_SERVER, ...(options?.flags?.apiserver ?? [])];
    await cluster.start({ ...options, env: FRUGAL_GO, flags: { ...options?.flags, apiserver } });
  }, FIRST_INSTALL_TIMEOUT_MS);
  afterAll(async () => {
    failureListeners.delete(showLogs);
    await cluster.stop();
  });
  return cluster;
}
