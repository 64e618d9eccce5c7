import { createPrivateKey, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';

/** PEM text. `cert` may go on with intermediate certificates. */
export interface KeyPair {
  cert: string;
  key: string;
}

/** A new certificate is dated this far back, for hosts whose clocks are behind. */
export const BACKDATE_MS = 5 * 60_000;

const PEM_BLOCK = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** The readable certificates in some PEM text, each once and in one spelling, so that they compare as strings. */
export function certificatesIn(text: string): string[] {
  const certificates = (text.match(PEM_BLOCK) ?? []).flatMap((block) => {
    try {
      return [new X509Certificate(block).toString()];
    } catch {
      return [];
    }
  });
  return [...new Set(certificates)];
}

/** Whether both parts can be read, and belong together. */
export function isPair({ cert, key }: KeyPair): boolean {
  try {
    return new X509Certificate(cert).checkPrivateKey(createPrivateKey(key));
  } catch {
    return false;
  }
}

export function isAuthority(cert: string): boolean {
  return new X509Certificate(cert).ca;
}

/** Whether `authority` signed any certificate of the chain. */
export function isSignedBy(chain: string, authority: string): boolean {
  const { publicKey } = new X509Certificate(authority);
  return certificatesIn(chain).some((cert) => new X509Certificate(cert).verify(publicKey));
}

export function issuedAt(cert: string): number {
  return Date.parse(new X509Certificate(cert).validFrom) + BACKDATE_MS;
}

export function expiresAt(cert: string): number {
  return Date.parse(new X509Certificate(cert).validTo);
}

export function isCurrent(cert: string, now: number): boolean {
  return issuedAt(cert) - BACKDATE_MS <= now && now < expiresAt(cert);
}

export function coversHost(cert: string, host: string): boolean {
  const parsed = new X509Certificate(cert);
  return (isIP(host) ? parsed.checkIP(host) : parsed.checkHost(host, { subject: 'never' })) !== undefined;
}

export function hostsOf(cert: string): string[] {
  const names = new X509Certificate(cert).subjectAltName?.split(', ') ?? [];
  return names.flatMap((name) => /^(?:DNS|IP Address):([\w.:*-]+)$/.exec(name)?.[1] ?? []);
}
