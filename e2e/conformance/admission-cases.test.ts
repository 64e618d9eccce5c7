import { beforeAll, describe } from '@jest/globals';
import { packagePath } from '../../cli/package-files.js';
import { testAdmissionCases } from '../support/admission-cases.js';
import { useCluster } from '../support/index.js';

const cluster = useCluster({ crds: 'own', crdPaths: [packagePath('..', 'shared', 'upstream', 'crds')] });

beforeAll(() => cluster.startWebhook());

describe("on Karpenter's own CRDs", () => testAdmissionCases(cluster, packagePath('..', 'shared', 'cases')));
