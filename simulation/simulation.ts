// The real planner, disruption controller and drain, among models of Kubernetes and of the cloud.
import { DisruptionController } from '../controller/controllers/disruption/controller.js';
import { storeLessons } from '../controller/controllers/provisioning/provisioner.js';
import { scaleStaticPools } from '../controller/controllers/provisioning/static-pools.js';
import { Terminator } from '../controller/controllers/termination/terminate.js';
import { createNodeClaim } from '../controller/operator/node-claims.js';
import { worthTrying } from '../controller/operator/shortages.js';
import { provision } from '../controller/plan/provision.js';
import { sum } from '../policies/model/collections.js';
import { SECOND } from '../policies/model/duration.js';
import type { NodeClaim } from '../policies/model/karpenter.js';
import { isDeleting, nameOf } from '../policies/model/objects.js';
import type { SimulatedCluster } from './cluster.js';
import { Instances, isStarting } from './instances.js';
import { schedule, startPods } from './scheduler.js';
import { Timers } from './timers.js';

/** A move that is proposed and then dropped writes nothing. After so many such steps, it never will. */
const MOST_QUIET_STEPS = 6;

/** The share of a wave of nodes that the next wave does not wait for. */
const STRAGGLERS = 0.1;

/** A round is of the tail if it would take less than this share of the nodes that have already gone. */
const TAIL = 1 / 200;

export interface SettleOptions {
  /** After so many steps it gives up. Waits in which nothing happens take none. */
  maxSteps: number;
  /** False stops once the pods have their nodes. */
  disrupts?: boolean;
  /** After hundreds of nodes were replaced, consolidation goes on for long at a node or two in each round. */
  skipsTail?: boolean;
  afterStep?: (steps: number) => void;
}

export class Simulation<Cluster extends SimulatedCluster = SimulatedCluster> {
  controller: DisruptionController;
  /** While it is false, no disruption is planned or advanced. */
  disrupts = true;
  hasSkippedTail = false;
  private readonly terminator: Terminator;
  /** What the last plan for pods knew of the nodes that drain. */
  private plannedFor = '';

  constructor(
    readonly cluster: Cluster,
    readonly stepMs = 15 * SECOND,
    readonly instances = new Instances(cluster),
  ) {
    this.controller = new DisruptionController(cluster.live);
    this.terminator = new Terminator(cluster.live);
  }

  /** With `plans` false, moves that have begun go on, and no new one is looked for. */
  async step(plans = true): Promise<void> {
    const { cluster, controller } = this;
    cluster.time += this.stepMs;
    startPods(cluster);
    this.instances.bringUp();
    cluster.podSets.reconcile();
    cluster.updatePdbs();
    if (await this.drain()) cluster.podSets.reconcile();
    schedule(cluster);
    cluster.updatePdbs();
    await scaleStaticPools(cluster.live);
    await this.provide();
    if (!this.disrupts) await controller.podEvents.save();
    else await (plans ? controller.reconcile() : controller.advance());
  }

  /** Runs until nothing changes any more, now or after any wait. It is false if the steps ran out first. */
  async settle({ maxSteps, disrupts = true, skipsTail, afterStep }: SettleOptions): Promise<boolean> {
    const { cluster, controller } = this;
    const { state } = cluster.live;
    this.disrupts = disrupts;
    const first = state.nodeClaims.list();
    let [timers, quiet, plans, wave] = [new Timers(cluster), 0, false, 0];
    for (let steps = 1; steps <= maxSteps; steps++) {
      const { version } = cluster;
      const wasProposing = controller.proposed !== undefined;
      await this.step(plans);
      afterStep?.(steps);
      const { commands } = await controller.store.read();
      const leaving =
        sum(commands, ({ nodes }) => nodes.length) + state.nodeClaims.list().filter(isDeleting).length;
      const isMoving = disrupts && commands.length > 0;
      const gone = first.length - first.filter((nodeClaim) => cluster.get(nodeClaim)).length;
      if (skipsTail && leaving === 0 && (controller.proposed?.size ?? Infinity) < gone * TAIL) {
        controller.proposed = undefined;
        this.hasSkippedTail = true;
      }
      if (cluster.version !== version || isMoving || state.nodeClaims.list().some(isStarting)) {
        [timers, quiet] = [new Timers(cluster), 0];
        // Plans are the costly part, so the next waits until the last has given back nearly all its budget.
        if (plans) wave = leaving;
        plans = controller.proposed !== undefined || (wave > 0 && leaving <= wave * STRAGGLERS);
        continue;
      }
      if (!disrupts) return true;
      const isIdle = plans && !wasProposing && controller.proposed === undefined;
      plans = true;
      if (!isIdle && ++quiet < MOST_QUIET_STEPS) continue;
      const next = timers.next();
      if (next === undefined) return true;
      [cluster.time, quiet] = [Math.max(cluster.time, next - this.stepMs), 0];
    }
    return false;
  }

  private async provide(): Promise<void> {
    const { live } = this.cluster;
    const { nodeClaims, capacityBuffers, podsOn, nominations } = live.state;
    const draining = nodeClaims.list().filter(isDeleting).map(nameOf).join();
    const isNews = draining !== '' && draining !== this.plannedFor;
    this.plannedFor = draining;
    if (!isNews && capacityBuffers.size === 0 && podsOn('').length === 0) return;
    const plan = provision(live.state.snapshot());
    await storeLessons(live, plan);
    live.state.unplaceable = new Set(plan.unschedulable.map(({ pod }) => pod));
    const launches = worthTrying(live, plan.launches);
    if (launches.length < plan.launches.length) this.plannedFor = '';
    for (const launch of launches) await createNodeClaim(live, launch, 'provisioned');
    for (const { pod, target } of plan.placements) nominations.nominate(pod, target);
  }

  /** Whether any node drains. */
  protected async drain(): Promise<boolean> {
    const { cluster, terminator } = this;
    const leaving = cluster.list<NodeClaim>('NodeClaim').filter(isDeleting);
    for (const nodeClaim of leaving) {
      const reconcile = (): Promise<number | undefined> =>
        terminator.finalizeNodeClaim(cluster.get<NodeClaim>(nodeClaim) ?? nodeClaim);
      const wait = await reconcile();
      // The controller polls many times in one step, so it sees at once that the last pod has left.
      if (wait !== undefined && cluster.live.state.podsOn(nodeClaim.status?.nodeName ?? '').length === 0)
        await reconcile();
    }
    return leaving.length > 0;
  }
}
