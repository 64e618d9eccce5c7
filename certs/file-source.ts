import { readFile } from 'node:fs/promises';
import { messageOf, sleep, type Logger } from '../kube/index.js';
import type { Certificates } from './certificates.js';
import { certificatesIn, coversHost, isPair, isSignedBy } from './x509.js';

export interface FileSourceOptions {
  logger: Logger;
  certFile: string;
  keyFile: string;
  /** Without it, the API server must trust the certificate through its system's roots. */
  caFile?: string;
  /** The name by which the API server calls. */
  host: string;
}

// Polling sees the symlink swap by which a kubelet updates a mounted Secret. File watchers miss it.
const POLL_MS = 2000;
const OVERLAP_MS = 3_600_000;

/** Serves a certificate that cert-manager or the user keeps in files, and follows their changes. */
export class FileSource {
  /** When each published authority was first seen, or last ours. */
  private readonly seenAt = new Map<string, number>();

  constructor(
    private readonly certificates: Certificates,
    private readonly options: FileSourceOptions,
  ) {}

  async load(): Promise<void> {
    const { certFile, keyFile, caFile, host } = this.options;
    const serving = { cert: await readPem(certFile), key: await readPem(keyFile) };
    if (!isPair(serving)) throw new Error(`${certFile} and ${keyFile} are not a PEM certificate and its key`);
    if (!coversHost(serving.cert, host))
      throw new Error(`the certificate in ${certFile} is not valid for ${host}`);
    if (!caFile) return this.certificates.offer(serving, []);
    const own = certificatesIn(await readPem(caFile));
    if (!own.some((authority) => isSignedBy(serving.cert, authority))) {
      throw new Error(`no authority in ${caFile} signed the certificate in ${certFile}`);
    }
    this.certificates.offer(serving, this.withRecentlyPublished(own));
  }

  async run(signal: AbortSignal): Promise<void> {
    let lastProblem = '';
    while (!signal.aborted) {
      const problem = await this.load().then(() => '', messageOf);
      if (problem && problem !== lastProblem)
        this.options.logger.error({ problem }, 'keeping the last good certificate');
      lastProblem = problem;
      await sleep(POLL_MS, signal);
    }
  }

  /** Replicas get new files minutes apart, so each keeps the others' authorities trusted for a while. */
  private withRecentlyPublished(own: string[]): string[] {
    const now = performance.now();
    const all = new Set([...own, ...this.certificates.published]);
    for (const cert of this.seenAt.keys()) if (!all.has(cert)) this.seenAt.delete(cert);
    for (const cert of all) if (own.includes(cert) || !this.seenAt.has(cert)) this.seenAt.set(cert, now);
    return [...all].filter((cert) => now - (this.seenAt.get(cert) ?? now) < OVERLAP_MS);
  }
}

export function readPem(file: string): Promise<string> {
  return readFile(file, 'utf8').catch((error: NodeJS.ErrnoException) => {
    throw new Error(`cannot read ${file}: ${error.code ?? error.message}`);
  });
}
