import { beforeAll } from '@jest/globals';
import { packagePath } from '../../cli/package-files.js';
import { controllerPath } from '../support/controller-path.js';
import { QUICK } from '../support/fleet.js';
import { type BanisterProcess, useCluster } from '../support/index.js';

const cluster = useCluster({
  components: ['scheduler', 'controller-manager'],
  crds: 'own',
  crdPaths: [packagePath('..', 'shared', 'upstream', 'crds')],
});
let controller: BanisterProcess;

beforeAll(async () => {
  controller = await cluster.startController({ flags: [QUICK, '--timings=batchIdle=1s'] });
});

controllerPath(cluster, () => controller);
