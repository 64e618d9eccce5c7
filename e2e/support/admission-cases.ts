import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { parse, parseAllDocuments } from 'yaml';
import { putInForce, rulesIn } from './admission.js';
import type { Cluster } from './cluster.js';

/** A test for each file of `folder/admission`, applied with real kubectl under `folder/policy.yaml`. */
export function testAdmissionCases(cluster: Cluster, folder: string): void {
  beforeAll(() => putInForce(cluster, parse(readFileSync(join(folder, 'policy.yaml'), 'utf8'))));

  test.each(readdirSync(join(folder, 'admission')))('%s gets its verdict', async (file) => {
    const path = join(folder, 'admission', file);
    const text = readFileSync(path, 'utf8');
    const expected = /^# expect: (.*)/
      .exec(text)![1]!
      .split(/[, ]+/)
      .filter((rule) => rule !== 'pass');
    await prepareForBarePods(cluster, text);
    const { code, stderr } = await cluster.tryKubectl(['apply', '-f', path]);
    const denials = stderr.split('\n').filter((line) => !line.startsWith('Warning:'));
    expect({ rules: rulesIn(denials.join('\n')), code, stderr }).toMatchObject({
      rules: expected.sort(),
      code: Math.sign(expected.length),
    });
  });
}

/** A pod is refused until its namespace has a service account, which a controller makes a moment later. */
async function prepareForBarePods(cluster: Cluster, text: string): Promise<void> {
  const objects = parseAllDocuments(text).map((document) => document.toJS());
  for (const { metadata } of objects.filter(({ kind }) => kind === 'Pod')) {
    const namespace = objects.filter(
      (object) => object.kind === 'Namespace' && object.metadata.name === metadata.namespace,
    );
    await cluster.tryApply([
      ...namespace,
      {
        apiVersion: 'v1',
        kind: 'ServiceAccount',
        metadata: { name: 'default', namespace: metadata.namespace },
      },
    ]);
  }
}
