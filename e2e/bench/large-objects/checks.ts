// The CPU of judging many objects that each could concern every other, without the start-up and the reading.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { packagePath } from '../../../cli/package-files.js';
import { FactIndex } from '../../../policies/engine/fact-index.js';
import { review } from '../../../policies/engine/judge.js';
import { PolicySet } from '../../../policies/engine/policy-set.js';
import { deployment, disruptionBudget, requirement } from '../../support/builders.js';
import type { Json } from '../../support/cluster.js';
import { times } from '../../support/large-objects.js';
import { growth } from './measure.js';

const production = parse(readFileSync(packagePath('policies/presets/production.yaml'), 'utf8'));

function labelled(index: number, labels: object): Json {
  const made = deployment(`app-${index}`, { replicas: 3 });
  Object.assign(made.spec.template.metadata.labels, labels);
  return made;
}

const selecting = (index: number, ...matchExpressions: object[]): Json =>
  disruptionBudget(`app-${index}`, { maxUnavailable: 1, selector: { matchExpressions } });

const excepted = (index: number, match: object): Json[] => [
  deployment(`app-${index}-web`, { requests: {} }),
  {
    apiVersion: 'banister.dev/v1',
    kind: 'GuardrailException',
    metadata: { name: `app-${index}` },
    spec: { policy: 'production', reason: 'being fixed', expiresAt: '2099-01-01T00:00:00Z', match },
  },
];

/** Each gives one workload, and one PDB or exception. */
const INPUTS: { name: string; large: number; pair(index: number): Json[] }[] = [
  {
    name: 'overlapping PDBs',
    large: 240,
    pair: (index) => [labelled(index, { team: 'a' }), selecting(index, requirement('team', 'In', 'a'))],
  },
  {
    name: 'Exists selectors',
    large: 4000,
    pair: (index) => [
      labelled(index, { [`k${index}`]: 'v' }),
      selecting(index, requirement(`k${index}`, 'Exists')),
    ],
  },
  {
    name: 'NotIn and DoesNotExist selectors',
    large: 4000,
    pair: (index) => [
      labelled(index, { team: 'a' }),
      selecting(index, requirement(`k${index}`, 'DoesNotExist'), requirement('team', 'NotIn', 'a')),
    ],
  },
  {
    name: 'exceptions by name',
    large: 4000,
    pair: (index) => excepted(index, { namespaces: ['default'], names: [`app-${index}-web`] }),
  },
  {
    name: 'exceptions by glob',
    large: 4000,
    pair: (index) => excepted(index, { names: [`app-${index}-*`] }),
  },
  {
    name: 'exceptions by label',
    large: 4000,
    pair: (index) => excepted(index, { objectSelector: { matchLabels: { app: `app-${index}-web` } } }),
  },
];

export async function measureChecks(isChosen: (name: string) => boolean): Promise<void> {
  console.log('  check, with as many workloads');
  for (const input of INPUTS.filter(({ name }) => isChosen(name))) {
    await growth(input, (size) => () => {
      const all = times(size, input.pair).flat();
      const exceptions = all.filter(({ kind }) => kind === 'GuardrailException');
      const objects = all.filter(({ kind }) => kind !== 'GuardrailException');
      return () => {
        const world = {
          policies: PolicySet.of([production], exceptions),
          facts: FactIndex.of(objects),
          now: Date.now(),
        };
        for (const object of objects) {
          const { allowed, errors } = review(object, world);
          assert.ok(!errors && (allowed || exceptions.length === 0));
        }
      };
    });
  }
}
