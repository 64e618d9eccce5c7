// Finds the workload of a pod that is gone, from the name that its controller gave it.
import { append, unique } from '../../../policies/model/collections.js';

/** A controller, and the workload that its pods count for. */
export interface Maker {
  kind: string;
  name: string;
  id: string;
}

/** The API server cuts a `generateName` to this length, and adds five random characters. */
const LONGEST_STEM = 58;
const RANDOM_LENGTH = 5;

/** Generated text has no vowels, or is hexadecimal. That tells it from a word such as `migrate`. */
const generated = (length: string): string => `(?:[^\\Waeiou]{${length}}|[\\da-f]{${length}})`;
const SUFFIX = generated(`${RANDOM_LENGTH}`);
/** A CronJob names each Job by the minutes since 1970. No template hash looks like that. */
const MINUTES = '[23]\\d{7}';
const HASH = `(?!${MINUTES}(?:-|$))${generated('5,10')}`;

/** What follows the maker's name and a dash. */
interface Shape {
  whole: RegExp;
  /** What is left of it in a stem that was cut. */
  cut?: RegExp;
}

const shape = (whole: string, cut?: string): Shape => ({
  whole: new RegExp(`^(?:${whole})$`),
  cut: cut === undefined ? undefined : new RegExp(`^(?:${cut})$`),
});

const THROUGH_REPLICA_SET = shape(`${HASH}-[a-z\\d]{${RANDOM_LENGTH}}`, generated('0,10'));
const SHAPES = new Map([
  ['Deployment', THROUGH_REPLICA_SET],
  ['Rollout', THROUGH_REPLICA_SET],
  ['StatefulSet', shape('\\d+')],
  ['DaemonSet', shape(SUFFIX, '')],
  ['ReplicaSet', shape(SUFFIX, '')],
  ['ReplicationController', shape(SUFFIX, '')],
  ['Job', shape(`(?:\\d{1,6}-)?${SUFFIX}`, '')],
  ['CronJob', shape(`${MINUTES}-(?:\\d+-)?[a-z\\d]{${RANDOM_LENGTH}}`, '\\d{0,8}')],
]);
const OF_AN_OPERATOR = shape(`\\d+|${SUFFIX}`, '');

/** For one namespace. */
export class PodNames {
  private readonly byStem = new Map<string, Maker[]>();
  private readonly byTitle = new Map<string, string>();

  constructor(makers: Iterable<Maker>) {
    for (const maker of makers) {
      append(this.byStem, `${maker.name}-`.slice(0, LONGEST_STEM), maker);
      this.byTitle.set(`${maker.kind} ${maker.name}`, maker.id);
    }
  }

  /** The longest name that fits wins. Where two fit as well, the pod is nobody's. */
  workloadByName(pod: string): string | undefined {
    for (let end = Math.min(pod.length - 1, LONGEST_STEM); end > 0; end--) {
      if (pod[end - 1] !== '-' && end < LONGEST_STEM) continue;
      const makers = this.byStem.get(pod.slice(0, end))?.filter((maker) => couldMake(maker, pod)) ?? [];
      const ids = unique(makers.map(({ id }) => id));
      if (ids.length > 0) return ids.length === 1 ? ids[0] : undefined;
    }
    return undefined;
  }

  /** For a pod whose owner is known. Old ReplicaSets and Jobs are gone too, but are named after their own owner. */
  workloadByOwner(kind: string, name: string): string | undefined {
    const [, parent, last = ''] = /^(.*)-([^-]+)$/.exec(name) ?? [];
    const isScheduled = kind === 'Job' && new RegExp(`^${MINUTES}$`).test(last);
    const kinds = kind === 'ReplicaSet' ? ['Deployment', 'Rollout'] : isScheduled ? ['CronJob'] : [];
    const titles = [`${kind} ${name}`, ...kinds.map((it) => `${it} ${parent ?? ''}`)];
    return titles.map((title) => this.byTitle.get(title)).find((id) => id !== undefined);
  }
}

function couldMake({ kind, name }: Maker, pod: string): boolean {
  const { whole, cut } = SHAPES.get(kind) ?? OF_AN_OPERATOR;
  const stem = `${name}-`;
  if (pod.startsWith(stem) && whole.test(pod.slice(stem.length))) return true;
  const isCut = pod.length === LONGEST_STEM + RANDOM_LENGTH && !pod.includes('-', LONGEST_STEM);
  return isCut && cut?.test(pod.slice(stem.length, LONGEST_STEM)) === true;
}
