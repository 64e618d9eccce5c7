import { connect, createServer, type Socket } from 'node:net';
import { Transform } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { listen } from '../../kube/index.js';

/** A loopback proxy, as a Service or a load balancer would be. `pickPort` chooses for each new connection. */
export class TcpProxy {
  port = 0;
  connections = 0;
  /** All that the backend has sent. */
  answeredBytes = 0;
  /** How late everything from the backend arrives, its part of a TLS handshake too. */
  delayMs = 0;
  private readonly sockets = new Set<Socket>();
  private readonly server = createServer({ noDelay: true }, (socket) => this.forward(socket));

  constructor(private readonly pickPort: () => number | undefined) {}

  async start(): Promise<this> {
    this.port = await listen(this.server, '127.0.0.1', 0);
    return this;
  }

  get url(): string {
    return `https://127.0.0.1:${this.port}`;
  }

  /** Every open connection goes silent for good, with no reset. New ones work. */
  stall(): void {
    for (const socket of this.sockets) socket.unpipe().pause();
  }

  /** Resets every open connection. */
  cut(): void {
    for (const socket of this.sockets) socket.destroy();
  }

  close(): void {
    this.server.close();
    this.cut();
  }

  private forward(caller: Socket): void {
    const port = this.pickPort();
    if (port === undefined) return void caller.destroy();
    this.connections++;
    const backend = connect({ host: '127.0.0.1', port, noDelay: true });
    for (const [from, to] of [
      [caller, backend],
      [backend, caller],
    ] as const) {
      this.sockets.add(from);
      from.on('error', () => to.destroy()).on('close', () => this.sockets.delete(from));
    }
    caller.pipe(backend);
    backend.pipe(this.delayed()).pipe(caller);
  }

  /** Holds each chunk back for `delayMs`, in order, without slowing the flow. */
  private delayed(): Transform {
    let passed = Promise.resolve();
    const inTurn = (pass: () => void): void => {
      const due = this.delayMs > 0 ? sleep(this.delayMs, undefined, { ref: false }) : undefined;
      passed = passed.then(() => due).then(pass);
    };
    const stream = new Transform({
      transform: (chunk: Buffer, _encoding, next) => {
        this.answeredBytes += chunk.length;
        inTurn(() => stream.push(chunk));
        next();
      },
      flush: (end) => inTurn(end),
    });
    return stream;
  }
}
