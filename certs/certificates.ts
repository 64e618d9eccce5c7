import { isCurrent, isSignedBy, type KeyPair } from './x509.js';

/**
 * What this replica serves, and which authorities it wants the API server to trust.
 * It holds a new certificate back for as long as only the old one would be accepted.
 */
export class Certificates {
  private current: KeyPair | undefined;
  private offered: KeyPair | undefined;
  private wanted: string[] = [];
  /** Since when each authority is in the webhook configurations. `undefined` while nothing calls the webhook. */
  private publishedSince: Map<string, number> | undefined;
  private readonly handlers = new Set<() => void>();

  /** `settleMs` is how long API servers are given to learn of a published authority. */
  constructor(private readonly settleMs: number) {}

  get serving(): KeyPair | undefined {
    return this.current;
  }

  /** Empty if the API server is to use its system's roots. */
  get authorities(): string[] {
    return this.wanted;
  }

  get published(): string[] {
    return [...(this.publishedSince?.keys() ?? [])];
  }

  onChange(handler: () => void): void {
    this.handlers.add(handler);
  }

  /** Sources call this again and again, which also lets a certificate that was held back through. */
  offer(serving: KeyPair, authorities: string[]): void {
    const before = `${this.current?.cert}${this.wanted.join()}`;
    this.offered = serving;
    this.wanted = authorities;
    if (!this.mustHoldBack()) this.current = serving;
    if (before === `${this.current?.cert}${this.wanted.join()}`) return;
    for (const handler of this.handlers) handler();
  }

  notePublished(authorities: string[] | undefined): void {
    const since = (cert: string): number => this.publishedSince?.get(cert) ?? performance.now();
    this.publishedSince = authorities && new Map(authorities.map((cert) => [cert, since(cert)]));
  }

  isTrusted(authority: string): boolean {
    if (!this.publishedSince) return true;
    return performance.now() - (this.publishedSince.get(authority) ?? Infinity) >= this.settleMs;
  }

  private mustHoldBack(): boolean {
    const { current, offered, published } = this;
    if (!current || !offered || current.cert === offered.cert || !isCurrent(current.cert, Date.now()))
      return false;
    const isOldAccepted = published.some((authority) => isSignedBy(current.cert, authority));
    const isNewAccepted = published.some(
      (authority) => this.isTrusted(authority) && isSignedBy(offered.cert, authority),
    );
    return isOldAccepted && !isNewAccepted;
  }
}
