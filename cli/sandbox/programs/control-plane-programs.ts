import { join } from 'node:path';
import { downloadControlPlane, KUBERNETES_PROGRAMS, KUBERNETES_VERSION, releaseSource } from './download.js';
import { type FindOptions, findPrograms, type Programs } from './find.js';

export type ControlPlanePrograms = Programs<(typeof KUBERNETES_PROGRAMS)[number] | 'etcd'>;

export function findControlPlanePrograms(options: FindOptions = {}): Promise<ControlPlanePrograms> {
  const source = releaseSource(options.env ?? process.env);
  return findPrograms(
    {
      name: `kubernetes-${KUBERNETES_VERSION}`,
      programs: [...KUBERNETES_PROGRAMS, 'etcd'],
      condaPackages: [
        `kubernetes-server=${KUBERNETES_VERSION}`,
        `kubernetes-client=${KUBERNETES_VERSION}`,
        'etcd',
      ],
      fallback: {
        source: 'their release downloads',
        install: (prefix, report) => downloadControlPlane(source, join(prefix, 'bin'), report),
      },
    },
    options,
  );
}
