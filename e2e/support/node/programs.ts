import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { findControlPlanePrograms } from '../../../cli/sandbox/programs/control-plane-programs.js';
import { KUBERNETES_VERSION } from '../../../cli/sandbox/programs/download.js';
import { findPrograms } from '../../../cli/sandbox/programs/find.js';
import { unpackDebian } from '../debian.js';

const DEBIAN = ['buildah', 'containerd', 'runc', 'containernetworking-plugins', 'busybox-static'];
const RUNTIME = ['containerd', 'containerd-shim-runc-v2', 'ctr', 'runc', 'busybox'] as const;
const CNI_PLUGINS = ['bridge', 'host-local', 'loopback'] as const;

export interface NodePrograms {
  /** By name, all that runs inside the node's namespaces. */
  inside: Record<string, string>;
  kubectl: string;
  buildah: string;
  /** Those that buildah needs and this machine lacks. */
  libraries: string;
  /** A Node.js 24 install, for the base image. */
  nodePrefix: string;
}

export async function findNodePrograms(): Promise<NodePrograms> {
  const options = { report: (line: string) => process.stderr.write(`${line}\n`) };
  const conda = <Name extends string>(name: string, program: Name, condaPackage: string) =>
    findPrograms({ name, programs: [program], condaPackages: [condaPackage], isPinned: true }, options);
  const { kubectl, ...plane } = await findControlPlanePrograms(options);
  const kubelet = await conda(
    `kubelet-${KUBERNETES_VERSION}`,
    'kubelet',
    `kubernetes-node=${KUBERNETES_VERSION}`,
  );
  const { node } = await conda('nodejs-24', 'node', 'nodejs=24');
  const { buildah, ...runtime } = await findPrograms(
    {
      name: 'container-runtime',
      programs: ['buildah', ...RUNTIME, ...CNI_PLUGINS],
      // The recipe is for Debian's builds.
      condaPackages: [],
      isPinned: true,
      fallback: { source: 'Debian', install: unpackRuntime },
    },
    options,
  );
  return {
    inside: { ...plane, ...kubelet, ...runtime },
    kubectl,
    buildah,
    libraries: join(dirname(buildah), '..', 'usr', 'lib'),
    nodePrefix: join(dirname(node), '..'),
  };
}

async function unpackRuntime(prefix: string): Promise<void> {
  const fetching = ['install', '--yes', '--download-only', '--reinstall', '--no-install-recommends'];
  await unpackDebian(prefix, (apt) => apt('apt-get', ...fetching, ...DEBIAN));
  mkdirSync(join(prefix, 'bin'), { recursive: true });
  for (const name of ['buildah', ...RUNTIME, ...CNI_PLUGINS]) {
    const paths = ['bin', 'usr/bin', 'usr/sbin', 'usr/lib/cni'].map((folder) => join(prefix, folder, name));
    const [link, path] = [paths[0]!, paths.find((each) => existsSync(each))];
    if (path && path !== link) symlinkSync(path, link);
  }
}
