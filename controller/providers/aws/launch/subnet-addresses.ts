import type { Subnet } from '@aws-sdk/client-ec2';
import type { Ec2NodeClass } from '../../../../policies/providers/aws/node-class.js';

/** Estimates each subnet's free addresses, so that a burst of launches spreads over a zone's subnets. */
export class SubnetAddresses {
  private readonly free = new Map<string, number>();
  private readonly inFlight = new Map<string, number>();

  observe(subnets: Subnet[]): void {
    for (const { SubnetId = '', AvailableIpAddressCount = 0 } of subnets) {
      this.free.set(SubnetId, AvailableIpAddressCount);
    }
  }

  /** The ID of the class's subnet with the most free addresses, in each zone. */
  mostFreeByZone(nodeClass: Ec2NodeClass): Map<string, string> {
    const room = (id: string): number => (this.free.get(id) ?? 0) - (this.inFlight.get(id) ?? 0);
    const roomiestLast = (nodeClass.status?.subnets ?? []).toSorted((a, b) => room(a.id) - room(b.id));
    return new Map(roomiestLast.map(({ zone, id }) => [zone, id]));
  }

  /** Sets addresses aside in each subnet that a launch may land in. Gives the function that frees them. */
  hold(subnetIds: string[], addresses: number): () => void {
    const add = (amount: number): void => {
      for (const id of subnetIds) this.inFlight.set(id, (this.inFlight.get(id) ?? 0) + amount);
    };
    add(addresses);
    return () => add(-addresses);
  }

  /** Counts until the subnet is next described. */
  take(subnetId: string, addresses: number): void {
    this.free.set(subnetId, (this.free.get(subnetId) ?? 0) - addresses);
  }
}
