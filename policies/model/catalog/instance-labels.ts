import type { Labels } from '../kubernetes.js';
import { LABEL } from '../labels.js';
import type { Offering } from './types.js';

export function offeringLabels({ zone, zoneId, capacityType, reservation, labels }: Offering): Labels {
  return {
    ...labels,
    [LABEL.zone]: zone,
    [LABEL.capacityType]: capacityType,
    ...(zoneId && { [LABEL.zoneId]: zoneId }),
    ...(reservation && { [LABEL.reservationId]: reservation.id, [LABEL.reservationType]: reservation.type }),
  };
}
