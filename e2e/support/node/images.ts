// Builds images with buildah. No registry is asked: the Dockerfile's base is made from Node.js 24 and busybox.
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { outputOf } from '../../../cli/sandbox/run.js';
import type { NodePrograms } from './programs.js';

const BASE = 'docker.io/library/node:24-slim';
export const PAUSE_IMAGE = 'localhost/pause:1';
const APPLETS = ['sh', 'env', 'chmod', 'sleep', 'kill'];

export class Images {
  private readonly policy: string;

  /** Each image becomes an archive in `archives`. */
  constructor(
    private readonly programs: NodePrograms,
    private readonly folder: string,
    private readonly archives: string,
  ) {
    for (const each of [folder, archives]) mkdirSync(each, { recursive: true });
    this.policy = `--signature-policy=${join(folder, 'policy.json')}`;
    writeFileSync(join(folder, 'policy.json'), '{"default":[{"type":"insecureAcceptAnything"}]}');
  }

  async buildBases(): Promise<void> {
    const context = join(this.folder, 'base');
    const root = join(context, 'root');
    const copy = (from: string, to: string, dereference = true): void => {
      mkdirSync(dirname(join(root, to)), { recursive: true });
      cpSync(from, join(root, to), { recursive: true, dereference, verbatimSymlinks: !dereference });
    };
    const commit = (image: string, settings: string): Promise<string> => {
      writeFileSync(join(context, 'Dockerfile'), `FROM scratch\nCOPY root /\n${settings}\n`);
      return this.build(image, context);
    };
    copy(this.programs.inside.busybox!, 'bin/busybox');
    for (const applet of APPLETS) symlinkSync('busybox', join(root, 'bin', applet));
    await commit(PAUSE_IMAGE, 'ENTRYPOINT ["/bin/sleep", "infinity"]');
    await this.save(PAUSE_IMAGE);

    const { nodePrefix } = this.programs;
    for (const folder of ['bin', 'lib']) copy(join(nodePrefix, folder), `usr/local/${folder}`, false);
    symlinkSync('../bin', join(root, 'usr', 'bin'));
    mkdirSync(join(root, 'tmp'));
    const linked = (await outputOf('ldd', [join(nodePrefix, 'bin', 'node')])).match(/\/\S+/g) ?? [];
    for (const library of linked.filter((path) => !path.startsWith(nodePrefix))) copy(library, library);
    await commit(BASE, 'ENV PATH=/usr/local/bin:/bin');
  }

  /** By the Dockerfile in `checkout`, whose packages must be in npm's cache: the build has no network. */
  async buildBanister(image: string, checkout: string): Promise<void> {
    const setting = async (name: string): Promise<string> =>
      (await outputOf('npm', ['config', 'get', name])).trim();
    const npmrc = join(this.folder, 'npmrc');
    writeFileSync(
      npmrc,
      `registry=${await setting('registry')}\ncache=/npm-cache\noffline=true\naudit=false\n`,
    );
    const mounts = [
      `--volume=${npmrc}:/usr/local/etc/npmrc:ro`,
      `--volume=${await setting('cache')}:/npm-cache`,
    ];
    await this.build(image, checkout, ...mounts);
    await this.save(image);
  }

  private build(image: string, context: string, ...flags: string[]): Promise<string> {
    return this.buildah(
      'build',
      this.policy,
      '--isolation=chroot',
      '--pull-never',
      `--tag=${image}`,
      ...flags,
      context,
    );
  }

  private async save(image: string): Promise<void> {
    const archive = join(this.archives, `${image.replace(/\W/g, '-')}.tar`);
    await this.buildah('push', this.policy, image, `docker-archive:${archive}:${image}`);
  }

  /** In namespaces of its own, so that it has no network and leaves no mount. */
  private buildah(...args: string[]): Promise<string> {
    const { buildah, libraries } = this.programs;
    const storage = [
      `--root=${this.folder}/storage`,
      `--runroot=${this.folder}/run`,
      '--storage-driver=overlay',
    ];
    // It runs itself again with no environment, so LD_LIBRARY_PATH would not do.
    const withLibraries = [
      'sh',
      '-ec',
      'mount -t overlay -o "lowerdir=/usr/lib:$0" overlay /usr/lib; exec "$@"',
      libraries,
    ];
    const env = { TMPDIR: this.folder };
    return outputOf('unshare', ['--net', '--mount', ...withLibraries, buildah, ...storage, ...args], { env });
  }
}
