import { type Server, untilReady } from '../../cli/sandbox/servers.js';

/** A running `banister webhook` or `banister controller`. */
export class BanisterProcess {
  constructor(
    public server: Server,
    private readonly relaunch: (previous: Server) => Promise<Server>,
  ) {}

  get url(): string {
    return this.server.url;
  }

  get metricsUrl(): string {
    return this.server.metricsUrl;
  }

  /** Both outputs of the current run. */
  logs(): string {
    return this.server.daemon.logs();
  }

  ready(): Promise<void> {
    return untilReady(this.server);
  }

  /** SIGTERM. Gives the exit code. */
  stop(): Promise<number | null> {
    return this.server.daemon.stop();
  }

  kill(): Promise<void> {
    return this.server.daemon.kill();
  }

  freeze(): void {
    this.server.daemon.signal('SIGSTOP');
  }

  thaw(): void {
    this.server.daemon.signal('SIGCONT');
  }

  /** Kills it if it still runs, starts it with the same flags and ports, and waits until it is ready. */
  async restart(): Promise<void> {
    await this.kill();
    this.server = await this.relaunch(this.server);
    await this.ready();
  }

  async metrics(): Promise<string> {
    return (await fetch(`${this.metricsUrl}/metrics`)).text();
  }

  /** The sum of a metric's series that have these labels. Zero if there is none. */
  async metric(name: string, labels: Record<string, string> = {}): Promise<number> {
    const wanted = Object.entries(labels).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
    const hasLabel = (line: string, label: string) =>
      line.includes(`{${label}`) || line.includes(`,${label}`);
    return (await this.metrics())
      .split('\n')
      .filter((line) => line.startsWith(`${name}{`) || line.startsWith(`${name} `))
      .filter((line) => wanted.every((label) => hasLabel(line, label)))
      .reduce((sum, line) => sum + Number(line.slice(line.lastIndexOf(' '))), 0);
  }
}
