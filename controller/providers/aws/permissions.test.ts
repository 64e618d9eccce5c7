import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { packagePath } from '../../../cli/package-files.js';
import { actionOf, CALLS } from './api.js';
import { EVENTS } from './interruptions/messages.js';
import type { Params } from './testing/wire.js';

const { Resources } = parse(readFileSync(packagePath('manifests', 'aws', 'cloudformation.yaml'), 'utf8'));
const statements: Params[] = Resources.ControllerPolicy.Properties.PolicyDocument.Statement;

const folder = packagePath('controller', 'providers', 'aws');
const sources = (readdirSync(folder, { recursive: true }) as string[])
  .filter((file) => file.endsWith('.ts') && !/\.test\.|testing/.test(file))
  .map((file) => ({ file, text: readFileSync(`${folder}/${file}`, 'utf8') }));

const listed = Object.entries(CALLS).flatMap(([service, calls]) =>
  calls.map((call) => actionOf(service, call)),
);
const distinct = (actions: string[]) => [...new Set(actions)].sort();

/** What AWS also checks during a call. */
const IMPLIED = ['ec2:CreateTags', 'ec2:RunInstances', 'iam:PassRole', 'iam:TagInstanceProfile'];

test('the code reaches the SDK only through the listed calls, and makes each', () => {
  const importers = sources.filter(({ text }) => /^import (?!type )[^;]*'@aws-sdk/m.test(text));
  expect(importers.map(({ file }) => file)).toEqual(['api.ts']);
  const call = new RegExp(`\\b(${Object.keys(CALLS).join('|')})\\s*\\.(\\w+)\\(`, 'g');
  const made = sources.flatMap(({ text }) =>
    [...text.matchAll(call)].map((match) => actionOf(match[1]!, match[2]!)),
  );
  expect(distinct(made)).toEqual(distinct(listed));
});

test('the policy allows exactly the actions that the code needs', () => {
  // GetCallerIdentity needs no permission.
  const needed = [...listed.filter((action) => action !== 'sts:GetCallerIdentity'), ...IMPLIED];
  expect(distinct(statements.flatMap(({ Action }) => Action))).toEqual(distinct(needed));
});

test('the policy changes nothing on every resource, and deletes only what has both tags', () => {
  for (const { Action, Resource, Condition } of statements) {
    const writes = [Action].flat().filter((action) => !/:(Describe|Get|List)/.test(action));
    if (Resource === '*') expect(writes).toEqual([]);
    if (!writes.some((action) => /^ec2:(Terminate|Delete)/.test(action))) continue;
    expect(Condition).toEqual({
      StringEquals: { 'aws:ResourceTag/eks:eks-cluster-name': { Ref: 'ClusterName' } },
      Null: { 'aws:ResourceTag/karpenter.sh/nodepool': 'false' },
    });
  }
});

test('the rules forward each event that is acted on', () => {
  const patterns = Object.values<Params>(Resources).flatMap(
    ({ Properties }) => Properties.EventPattern ?? [],
  );
  const forwarded = patterns.flatMap((each) =>
    each['detail-type'].map((type: string) => `${each.source} ${type}`),
  );
  expect(distinct(forwarded)).toEqual(
    distinct(EVENTS.map(({ source, detailType }) => `${source} ${detailType}`)),
  );
});
