import { once } from 'node:events';
import { createServer, type Server, type ServerOptions } from 'node:https';
import type { SecureContextOptions, TLSSocket } from 'node:tls';
import type { Certificates } from '../../certs/index.js';
import { listen, sleep, type Logger } from '../../kube/index.js';
import type { AdmissionApp } from './app.js';

export interface ClientCheck {
  /** PEM. Callers must show a certificate that one of these authorities signed. */
  authorities: string;
  /** The common names that may call. Empty allows any. */
  names: string[];
}

/** Longer than the API server's 90 s, so that it never reuses a connection just as we close it. */
const KEEP_ALIVE_MS = 120_000;
/** The longest that an API server waits for any webhook. */
const REQUEST_TIMEOUT_MS = 30_000;
const IDLE_GRACE_MS = 500;
const LONGEST_DRAIN_MS = 10_000;

/** The admission port. It follows certificate changes, and stops without failing a request. */
export class TlsServer {
  private readonly server: Server;

  constructor(
    private readonly app: AdmissionApp,
    private readonly certificates: Certificates,
    private readonly logger: Logger,
    private readonly clientCheck?: ClientCheck,
  ) {
    const options = {
      ...this.context(),
      ...app.messageClasses,
      requestCert: clientCheck !== undefined,
      keepAliveTimeout: KEEP_ALIVE_MS,
      requestTimeout: REQUEST_TIMEOUT_MS,
      handshakeTimeout: REQUEST_TIMEOUT_MS,
    };
    this.server = createServer(options as ServerOptions, app.handle);
    this.server.on('tlsClientError', (err) => logger.debug({ err }, 'TLS handshake failed'));
    if (clientCheck?.names.length)
      this.server.prependListener('secureConnection', (socket) => this.checkName(socket));
    certificates.onChange(() => this.server.setSecureContext(this.context()));
  }

  listen(host: string, port: number): Promise<number> {
    return listen(this.server, host, port);
  }

  /** Callers are first told to hang up after each answer, while load balancers notice that we are unready. */
  async drain(delayMs: number): Promise<void> {
    this.app.closeAfterEachAnswer();
    await sleep(Math.max(delayMs, IDLE_GRACE_MS));
    const signal = AbortSignal.timeout(LONGEST_DRAIN_MS);
    await once(this.server.close(), 'close', { signal }).catch(() => this.server.closeAllConnections());
  }

  private context(): SecureContextOptions {
    return { ...this.certificates.serving, ca: this.clientCheck?.authorities, minVersion: 'TLSv1.2' };
  }

  private checkName(socket: TLSSocket): void {
    const name = String(socket.getPeerCertificate().subject?.CN);
    if (this.clientCheck?.names.includes(name)) return;
    this.logger.warn({ commonName: name }, 'refused a client certificate with another name');
    socket.destroy();
  }
}
