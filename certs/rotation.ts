import { issueAuthority, issueServing } from './issue.js';
import { coversHost, expiresAt, hostsOf, isCurrent, isSignedBy, issuedAt, type KeyPair } from './x509.js';

export interface Keyring {
  /** Signs new serving certificates. */
  authority: KeyPair;
  /** Earlier authorities, whose certificates a replica may still be serving. */
  retired: string[];
  serving: KeyPair;
}

export interface RotationContext {
  now: number;
  hosts: string[];
  /** Of a serving certificate. */
  lifetimeMs: number;
  /** Whether every API server has had time to learn of this authority. */
  isTrusted: (authority: string) => boolean;
}

const AUTHORITY_LIFETIMES = 4;
const RENEW_AFTER = 2 / 3;
const LONGEST_OVERLAP_MS = 3_600_000;
const MAX_RETIRED = 4;
const MAX_HOSTS = 16;

/**
 * Makes whatever is missing or due. A new authority takes three rounds, so that no admission fails:
 * it is published beside the old one, then it signs the serving certificate, then the old one is dropped.
 */
export async function rotate(known: Partial<Keyring>, context: RotationContext): Promise<Keyring> {
  const { now, lifetimeMs } = context;
  const authority =
    known.authority && !isDue(known.authority.cert, now)
      ? known.authority
      : await issueAuthority({ now, lifetimeMs: lifetimeMs * AUTHORITY_LIFETIMES });
  const earlier = new Set([...(known.authority ? [known.authority.cert] : []), ...(known.retired ?? [])]);
  const retired = [...earlier]
    .filter((cert) => cert !== authority.cert && isCurrent(cert, now))
    .slice(0, MAX_RETIRED);
  const serving =
    known.serving && canKeep(known.serving.cert, authority.cert, retired, context)
      ? known.serving
      : await issueServing(authority, hostsFor(known.serving, context.hosts), context);
  const overlapMs = Math.min(LONGEST_OVERLAP_MS, lifetimeMs / 3);
  const hasEveryReplicaMoved =
    isSignedBy(serving.cert, authority.cert) && now > issuedAt(serving.cert) + overlapMs;
  return { authority, serving, retired: hasEveryReplicaMoved ? [] : retired };
}

function canKeep(serving: string, authority: string, retired: string[], context: RotationContext): boolean {
  if (!isCurrent(serving, context.now) || !context.hosts.every((host) => coversHost(serving, host)))
    return false;
  if (isSignedBy(serving, authority)) return !isDue(serving, context.now);
  return retired.some((cert) => isSignedBy(serving, cert)) && !context.isTrusted(authority);
}

function isDue(cert: string, now: number): boolean {
  return !isCurrent(cert, now) || now > issuedAt(cert) + (expiresAt(cert) - issuedAt(cert)) * RENEW_AFTER;
}

/** Keeps the old names while an address changes, or old and new replicas would each undo the other's work. */
function hostsFor(previous: KeyPair | undefined, hosts: string[]): string[] {
  if (!previous || hosts.every((host) => coversHost(previous.cert, host))) return hosts;
  return [...new Set([...hosts, ...hostsOf(previous.cert)])].slice(0, MAX_HOSTS);
}
