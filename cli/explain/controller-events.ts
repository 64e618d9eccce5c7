// What the controller has lately said. Some causes, such as a shortage of capacity, are only in its memory.
import { isForbidden, RESOURCES } from '../../kube/index.js';
import { groupBy } from '../../policies/model/collections.js';
import { MINUTE } from '../../policies/model/duration.js';
import type { KubeObject } from '../../policies/model/kubernetes.js';
import { valueAt } from '../../policies/model/objects.js';
import { withReadOnlyClient } from '../input/cluster.js';
import type { PlanOptions } from '../policy-options.js';

const SOURCE = 'banister';
/** The controller repeats an event every five minutes, for as long as it holds. */
const RECENT = 6 * MINUTE;

export interface ControllerEvent {
  reason: string;
  /** The code that some messages start with, such as `NoCapacity`. `message` is the rest. */
  code?: string;
  message: string;
  at: number;
}

export class ControllerEvents {
  private readonly byUid: Map<unknown, KubeObject[]>;

  /** `whyUnknown` is for events that could not be had. */
  private constructor(
    events: readonly KubeObject[],
    private readonly now: number,
    readonly whyUnknown?: string,
  ) {
    const own = events.filter((event) => valueAt(event, 'source.component') === SOURCE);
    this.byUid = groupBy(own, (event) => valueAt(event, 'involvedObject.uid'));
  }

  static among(objects: readonly KubeObject[], now: number): ControllerEvents {
    const events = objects.filter(({ apiVersion, kind }) => apiVersion === 'v1' && kind === 'Event');
    return new ControllerEvents(
      events,
      now,
      events.length > 0 ? undefined : 'its events are not in the input',
    );
  }

  /** Events on nodes and pools are in the namespace `default`. */
  static read(options: PlanOptions, namespace = 'default', now = Date.now()): Promise<ControllerEvents> {
    return withReadOnlyClient(options, async (client) => {
      try {
        const selection = { namespace, fieldSelector: `source=${SOURCE}` };
        return new ControllerEvents(
          await client.list<Required<KubeObject>>(RESOURCES.events, selection),
          now,
        );
      } catch (error) {
        if (!isForbidden(error)) throw error;
        return new ControllerEvents([], now, `you may not list its events in namespace ${namespace}`);
      }
    });
  }

  /** The object's last event for one of these reasons, unless it is too old to hold still. */
  latest({ metadata: { uid } }: KubeObject, ...reasons: string[]): ControllerEvent | undefined {
    return (uid === undefined ? [] : (this.byUid.get(uid) ?? []))
      .map(parseEvent)
      .filter(({ reason, at }) => reasons.includes(reason) && this.now - at < RECENT)
      .sort((a, b) => a.at - b.at)
      .at(-1);
  }
}

function parseEvent(event: KubeObject): ControllerEvent {
  const textAt = (path: string): string => {
    const value = valueAt(event, path);
    return typeof value === 'string' ? value : '';
  };
  const [prefix = '', code] = /^([A-Z]\w+): /.exec(textAt('message')) ?? [];
  const message = textAt('message').slice(prefix.length);
  return { reason: textAt('reason'), code, message, at: Date.parse(textAt('lastTimestamp')) };
}
