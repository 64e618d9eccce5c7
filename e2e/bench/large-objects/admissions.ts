// The CPU of one admission, from the bytes of its body to the bytes of its answer.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { packagePath } from '../../../cli/package-files.js';
import { LIMITS } from '../../../policies/model/limits.js';
import { offlineAdmissions } from '../../../webhook/testing/offline.js';
import { parseReview, serializeReview } from '../../../webhook/wire/review.js';
import { admissionReview } from '../../support/admission.js';
import {
  deployment,
  disruptionBudget,
  namespace,
  nodeClass,
  nodePool,
  requirement,
} from '../../support/builders.js';
import type { Json } from '../../support/cluster.js';
import { largeDeployment, POD_SHAPES, podShape, POOL_SHAPES, times } from '../../support/large-objects.js';
import { figure } from '../report.js';
import { cpuMillis, growth, type Sizes, type Trial } from './measure.js';

const MOST_MILLIS = 250;
const REPLICA_SET_CONTROLLER = { username: 'system:serviceaccount:kube-system:replicaset-controller' };

const { spec } = parse(readFileSync(packagePath('policies/presets/production.yaml'), 'utf8'));
const rules = [
  ...spec.rules,
  { name: 'gate', capacityGate: { capacityTypes: ['spot'], allowedNamespaces: ['batch-*'], pin: true } },
  {
    name: 'no-secrets',
    cel: {
      kinds: ['Pod'],
      expression: "object.spec.containers.all(c, c.?env.orValue([]).all(e, e.name != 'KEY'))",
    },
  },
];

function cluster(): Json[] {
  const pools = times(10, (index) =>
    nodePool(`pool-${index}`, {
      requirements: [
        requirement('karpenter.sh/capacity-type', 'In', index % 2 ? 'spot' : 'on-demand'),
        requirement('karpenter.k8s.aws/instance-generation', 'Gt', String(2 + (index >> 1))),
      ],
    }),
  );
  return [namespace('default'), nodeClass(), ...pools, ...times(200, (index) => deployment(`app-${index}`))];
}

/** As Go writes it. */
const bodyOf = (review: Json): Buffer => Buffer.from(JSON.stringify(review).replaceAll('<', '\\u003c'));

/** Each admission meets a new webhook, which remembers no earlier verdict. */
function admission(stage: 'validate' | 'mutate', sent: Json): Trial {
  const body = bodyOf(sent);
  return () => {
    const { admissions } = offlineAdmissions({ spec: { ...spec, rules }, cached: cluster() });
    return async () => {
      const review = parseReview(body);
      const response = await admissions[stage](review);
      assert.equal(response.auditAnnotations?.error, undefined);
      return serializeReview(review.uid, response);
    };
  };
}

function relabelling(object: Json): Json {
  const changed = { ...object, metadata: { ...object.metadata, labels: { changed: 'yes' } } };
  return admissionReview(changed, { operation: 'UPDATE', oldObject: object });
}

function podCreation({ spec: { template } }: Json): Json {
  const metadata = { ...template.metadata, name: 'large', namespace: 'default' };
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata, spec: template.spec };
  return admissionReview(pod, { userInfo: REPLICA_SET_CONTROLLER });
}

function hugeSelector(size: number): Json {
  const matchExpressions = times(size, (index) => requirement(`k${index}`, 'NotIn', 'v'));
  return disruptionBudget('large', { maxUnavailable: 1, selector: { matchExpressions } });
}

export async function measureAdmissions(isChosen: (name: string) => boolean): Promise<void> {
  const objects: (Sizes & { make(size: number): Json })[] = [
    ...POD_SHAPES.map((shape) => ({ ...shape, make: (size: number) => largeDeployment(shape, size) })),
    ...POOL_SHAPES.map((shape) => ({ ...shape, make: shape.pool })),
    {
      name: "expressions in a PDB's selector",
      large: 20_000,
      limit: LIMITS.pdbSelector.most / 2,
      make: hugeSelector,
    },
  ];
  const requests = [
    { title: 'Creation', stage: 'validate', reviewOf: admissionReview, objects },
    { title: 'Update of a stored object', stage: 'validate', reviewOf: relabelling, objects },
    {
      title: 'Mutation of a pod',
      stage: 'mutate',
      reviewOf: podCreation,
      objects: objects.slice(0, POD_SHAPES.length),
    },
  ] as const;
  let dearest = { label: '', millis: 0 };
  for (const { title, stage, reviewOf, objects: shapes } of requests) {
    console.log(`  ${title}`);
    for (const shape of shapes.filter(({ name }) => isChosen(name))) {
      const millis = await growth(shape, (size) => admission(stage, reviewOf(shape.make(size))));
      if (millis > dearest.millis) dearest = { label: `${title}, ${shape.name}`, millis };
    }
  }
  figure(`Dearest: ${dearest.label}`, dearest.millis, { unit: 'ms', atMost: MOST_MILLIS });
}

/** About 1.5 MiB of the smallest items, which is all that etcd stores. */
const FULLEST = { 'environment variables': 120_000, labels: 110_000, 'containers with no requests': 18_000 };

export async function measureFullest(isChosen: (name: string) => boolean): Promise<void> {
  console.log('  As many as etcd stores');
  for (const [name, size] of Object.entries(FULLEST).filter(([shape]) => isChosen(shape))) {
    const object = largeDeployment(podShape(name), size);
    const text = bodyOf(relabelling(object)).toString();
    const [created, updated, parsed] = await cpuMillis([
      admission('validate', admissionReview(object)),
      admission('validate', relabelling(object)),
      () => () => JSON.parse(text),
    ]);
    figure(`${name}: ${size}, creation`, created!, { unit: 'ms', atMost: MOST_MILLIS });
    figure('  update', updated!, { unit: 'ms', atMost: MOST_MILLIS });
    figure('  JSON.parse alone, of that update', parsed!, { unit: 'ms' });
  }
}
