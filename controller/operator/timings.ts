import { HOUR, MINUTE, SECOND } from '../../policies/model/duration.js';

/** Every timer of the controller, in milliseconds. `--timings` overrides them by name. */
export const DEFAULT_TIMINGS = {
  batchIdle: SECOND,
  batchMax: 10 * SECOND,
  replan: 10 * SECOND,
  nomination: 20 * SECOND,
  cordon: 5 * MINUTE,
  daemonWait: 5 * SECOND,
  reservation: MINUTE,
  unavailable: 3 * MINUTE,
  launchTimeout: 5 * MINUTE,
  registrationTimeout: 15 * MINUTE,
  poolBackoff: 5 * MINUTE,
  poolBackoffMax: 4 * HOUR,
  delayEvent: 30 * SECOND,
  delayWarning: 5 * MINUTE,
  drainPoll: SECOND,
  replicaGap: SECOND,
  stuckPod: MINUTE,
  instancePoll: 5 * SECOND,
  orphanPoll: 2 * MINUTE,
  orphanAge: 30 * SECOND,
  refresh: MINUTE,
  disruptionPoll: 5 * SECOND,
  consolidationWait: 15 * SECOND,
  taintSettle: 2 * SECOND,
  replacementTimeout: 10 * MINUTE,
  repairAfter: 30 * MINUTE,
  restart: SECOND,
  hang: 2 * MINUTE,
};

export type Timings = Readonly<typeof DEFAULT_TIMINGS>;
