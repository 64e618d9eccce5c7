// The kinds of node that a pool launches. They are worked out once for a pool, so that a pod costs one pass.
import { type Option, offeringKey, withTypes } from '../model/catalog/catalog.js';
import type { Catalog, InstanceType, Offering } from '../model/catalog/types.js';
import { INSTANCE_LABELS, OFFERING_LABELS } from '../model/labels.js';
import { memoize } from '../model/memo.js';
import type { DaemonsOfPool } from '../model/pool-daemons.js';
import type { Requirements } from '../model/requirements.js';
import type { Daemon } from './daemon-overhead.js';
import { possibleOptions } from './pool-offer.js';

/** An instance type, bought in any of the ways that give it the same DaemonSets. */
export interface NodeKind {
  type: InstanceType;
  daemons: readonly Daemon[];
  /** One object stands for a zone and a capacity type in all kinds, so its price means nothing. */
  offerings: Offering[];
}

const keyOf = (offering: Offering): string => offeringKey(offering.reservation?.id ?? '', offering);

const sharedOfferings = memoize(
  ({ types }: Catalog) => new Map(types.flatMap(({ offerings }) => offerings).map((it) => [keyOf(it), it])),
);

export function nodeKindsOf(
  options: readonly Option[],
  catalog: Catalog,
  daemonsOfPool: DaemonsOfPool<Daemon>,
): NodeKind[] {
  const shared = sharedOfferings(catalog);
  return options.flatMap(({ type, offerings }) => {
    const kinds = new Map<readonly Daemon[], NodeKind>();
    for (const offering of offerings) {
      const daemons = daemonsOfPool.on(type, offering);
      const kind = kinds.get(daemons) ?? { type, daemons, offerings: [] };
      kind.offerings.push(shared.get(keyOf(offering)) ?? offering);
      kinds.set(daemons, kind);
    }
    return [...kinds.values()];
  });
}

/** A catalog of one type that is sold in every way. */
const sampleOf = memoize((catalog: Catalog): Catalog => {
  const offerings = [...sharedOfferings(catalog).values()];
  return withTypes(
    catalog,
    catalog.types.slice(0, 1).map((type) => ({ ...type, offerings })),
  );
});

/** What some requirements allow of a catalog. */
export interface NodeFilter {
  offerings: ReadonlySet<Offering>;
  allows: (kind: NodeKind) => boolean;
}

export function nodeFilterOf(requirements: Requirements, catalog: Catalog): NodeFilter {
  const onType = requirements.filter(
    ({ key }) => INSTANCE_LABELS.has(key) && !catalog.unknownLabels.has(key),
  );
  const [sold] = possibleOptions(
    sampleOf(catalog),
    requirements.filter(({ key }) => OFFERING_LABELS.has(key)),
  );
  const offerings = new Set(sold?.offerings);
  return {
    offerings,
    allows: (kind) =>
      offerings.size > 0 &&
      !onType.unmetBy(kind.type.labels) &&
      kind.offerings.some((it) => offerings.has(it)),
  };
}
