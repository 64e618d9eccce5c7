// Loads made-up history of cAdvisor and kube-state-metrics into a real Prometheus.
import { writeFileSync } from 'node:fs';
import { answers, eventually, findTool, outputOf, reservePort, type Workspace } from './index.js';

type Labels = Record<string, string>;
/** Steady, or by the hours before now. */
type Amount = number | ((hoursAgo: number) => number);

export interface Run {
  /** In hours before now. */
  from?: number;
  to?: number;
  gap?: [from: number, to: number];
  /** In seconds. */
  every?: number;
  cores?: Amount;
  mebibytes?: Amount;
  /** How many hours pass before the counter starts again in the same series. */
  resetEvery?: number;
  labels?: Labels;
}

export class UsageHistory {
  /** In seconds. */
  readonly now = Math.floor(Date.now() / 1000);
  private readonly lines: string[] = [];

  /** One life of a container, as one scrape job sees it. */
  run(pod: string, run: Run = {}): void {
    const { from = 72, to = 0, gap, every = 60, cores = 0.2, mebibytes = 900, resetEvery = Infinity } = run;
    const labels = { pod, container: 'app', job: 'cadvisor', id: `/${pod}/${from}`, ...run.labels };
    let seconds = 0;
    for (let age = every; age <= Math.round((from - to) * 3600); age += every) {
      const hoursAgo = from - age / 3600;
      const at = (amount: Amount): number => (typeof amount === 'number' ? amount : amount(hoursAgo));
      seconds = (age % (resetEvery * 3600) === 0 ? 0 : seconds) + at(cores) * every;
      if (gap && hoursAgo < gap[0] && hoursAgo > gap[1]) continue;
      this.sample('container_cpu_usage_seconds_total', labels, seconds, hoursAgo);
      this.sample('container_memory_working_set_bytes', labels, at(mebibytes) * 2 ** 20, hoursAgo);
    }
  }

  sample(metric: string, labels: Labels, value: number, hoursAgo: number): void {
    const pairs = Object.entries({ namespace: 'shop', ...labels }).map(
      ([name, text]) => `${name}=${JSON.stringify(text)}`,
    );
    // No scrape falls on the edge of a step, which Prometheus 2 includes and 3 leaves out.
    const time = this.now - Math.round(hoursAgo * 3600) - 0.5;
    this.lines.push(`${metric}{${pairs.join(',')}} ${value} ${time}`);
  }

  /** Gives the URL of a Prometheus that has this history. */
  async serve(workspace: Workspace, name: string, flags: string[] = []): Promise<string> {
    const [text, config, data] = [
      workspace.path(`${name}.txt`),
      workspace.path('empty.yaml'),
      workspace.path(name),
    ];
    writeFileSync(text, `${this.lines.join('\n')}\n# EOF\n`);
    writeFileSync(config, '');
    const load = ['tsdb', 'create-blocks-from', '--max-block-duration=162h', 'openmetrics', text, data];
    await outputOf(await findTool('promtool'), load);
    const address = `127.0.0.1:${await reservePort()}`;
    const server = workspace.start(name, await findTool('prometheus'), [
      `--config.file=${config}`,
      `--storage.tsdb.path=${data}`,
      `--web.listen-address=${address}`,
      ...flags,
    ]);
    await eventually(() => answers(`http://${address}/-/ready`), { needs: [server] });
    return `http://${address}`;
  }
}
