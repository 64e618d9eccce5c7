import { offeringKey } from '../../../../policies/model/catalog/catalog.js';
import type { Catalog } from '../../../../policies/model/catalog/types.js';
import { HOUR } from '../../../../policies/model/duration.js';
import type { CapacityType } from '../../../../policies/model/karpenter.js';
import { nameOf } from '../../../../policies/model/objects.js';
import { listSome } from '../../../../policies/model/wording.js';
import type { Ec2NodeClass } from '../../../../policies/providers/aws/node-class.js';
import { type Instance, type Launched, type LaunchRequest, NoCapacityError } from '../../cloud.js';
import type { AwsError } from '../errors.js';
import type { Parts } from '../parts.js';
import { choicesFor, keyOfChoice, minimumsOf, shortlist, unmetMinimum } from './choices.js';
import { isShortage, SPOT_NOT_PERMITTED } from './fleet-reply.js';
import { type Override, overridesFor, prepareFleet } from './fleet-request.js';
import { FleetSender, type Sent } from './fleet-sender.js';
import { TEMPLATE_MISSING } from './templates.js';

/** Each gets a second fleet, of what the first left out or did not name as sold out. */
const FLEETS: CapacityType[] = ['reserved', 'reserved', 'spot', 'spot', 'on-demand', 'on-demand'];

interface ClaimState {
  sender: FleetSender;
  startedAt: number;
  running?: Promise<Launched>;
}

/** Gives each claim one instance, however often and however concurrently it is asked. */
export class Launcher {
  /** The claims that have no instance yet, by UID. */
  private readonly claims = new Map<string, ClaimState>();

  constructor(private readonly parts: Parts) {}

  async launch(
    request: LaunchRequest<Ec2NodeClass>,
    catalog: Catalog,
    fallbackUid: string,
  ): Promise<Launched> {
    const uid = request.claim.metadata.uid ?? fallbackUid;
    const state = this.stateOf(uid);
    try {
      state.running ??= new Launch(this.parts, request, catalog, state.sender).run();
      const launched = await state.running;
      this.claims.delete(uid);
      return launched;
    } finally {
      state.running = undefined;
    }
  }

  private stateOf(uid: string): ClaimState {
    const now = this.parts.context.timing.now();
    for (const [abandoned, { startedAt }] of this.claims) {
      if (now - startedAt < HOUR) break;
      this.claims.delete(abandoned);
    }
    const state = this.claims.get(uid) ?? { sender: new FleetSender(this.parts, uid), startedAt: now };
    this.claims.set(uid, state);
    return state;
  }
}

/** One try at a claim: reserved capacity, then spot, then on-demand, as far as the claim allows each. */
class Launch {
  private readonly exhausted = new Set<string>();
  private readonly errors: AwsError[] = [];

  constructor(
    private readonly parts: Parts,
    private readonly request: LaunchRequest<Ec2NodeClass>,
    private readonly catalog: Catalog,
    private readonly sender: FleetSender,
  ) {}

  async run(): Promise<Launched> {
    const instance = (await this.findEarlier()) ?? (await this.buy());
    const bought = offeringKey(instance.instanceType, instance);
    return { instance, exhausted: [...this.exhausted].filter((key) => key !== bought) };
  }

  private async findEarlier(): Promise<Instance | undefined> {
    const found = await this.parts.instances.ofClaim(nameOf(this.request.claim));
    const { unanswered } = this.sender;
    return found ?? (unanswered && this.note(await this.sender.send(this.request, unanswered)));
  }

  private async buy(): Promise<Instance> {
    const { claim, nodeClass, unavailable } = this.request;
    const minimums = minimumsOf(claim, this.catalog);
    const choices = choicesFor(claim, this.catalog, unavailable);
    const [key, wanted] = unmetMinimum(choices, minimums) ?? [];
    if (key)
      throw new NoCapacityError(`minValues asks for ${wanted} values of ${key}, and fewer are available`, []);
    for (const capacityType of FLEETS) {
      const left = choices.filter((choice) => !this.exhausted.has(keyOfChoice(choice)));
      const subnets = this.parts.addresses.roomiest(nodeClass);
      const overrides = overridesFor(this.request, shortlist(left, capacityType, minimums), subnets);
      if (overrides.length === 0) continue;
      const instance = this.note(await this.sendFleet(overrides));
      if (instance) return instance;
      // With no word of capacity, the fault is in the request, and dearer capacity would not mend it.
      if (this.exhausted.size === 0)
        throw this.errors[0] ?? new Error('EC2 gave neither an instance nor an error');
    }
    throw this.failure();
  }

  private async sendFleet(overrides: Override[]): Promise<Sent> {
    const { addresses, templates } = this.parts;
    const subnetIds = [...new Set(overrides.map(({ subnetId }) => subnetId))];
    const release = addresses.hold(subnetIds, overrides[0]?.variant.maxPods ?? 0);
    try {
      const fleet = await prepareFleet(this.parts, this.request, overrides);
      const sent = await this.sender.send(this.request, fleet);
      if (!sent.errors.some(({ code }) => TEMPLATE_MISSING.includes(code))) return sent;
      for (const { LaunchTemplateSpecification: template } of fleet.input.LaunchTemplateConfigs ?? []) {
        templates.forget(template?.LaunchTemplateName ?? '');
      }
      if (sent.instance) return sent;
      return await this.sender.send(this.request, await prepareFleet(this.parts, this.request, overrides));
    } finally {
      release();
    }
  }

  private note({ instance, soldOut, errors }: Sent): Instance | undefined {
    for (const override of soldOut) this.exhausted.add(keyOfChoice(override));
    this.errors.push(...errors);
    const spotRefusal = errors.find(({ code }) => code === SPOT_NOT_PERMITTED);
    if (spotRefusal) this.exhaustSpot(spotRefusal);
    return instance;
  }

  private exhaustSpot(err: AwsError): void {
    const advice = 'aws iam create-service-linked-role --aws-service-name spot.amazonaws.com';
    this.parts.context.logger.warn({ err }, `this account cannot use spot until someone runs: ${advice}`);
    for (const { name, offerings } of this.catalog.types) {
      for (const offering of offerings) {
        if (offering.capacityType === 'spot') this.exhausted.add(offeringKey(name, offering));
      }
    }
  }

  private failure(): NoCapacityError {
    // Errors that are not about capacity come first: the user can act on them.
    const ranked = this.errors.toSorted((a, b) => Number(isShortage(a)) - Number(isShortage(b)));
    const causes = [...new Map(ranked.map(({ code, message }) => [code, message])).values()];
    const cause = causes.length > 0 ? listSome(causes) : 'nothing that the claim allows is on offer';
    return new NoCapacityError(`no capacity: ${cause}`, [...this.exhausted]);
  }
}
