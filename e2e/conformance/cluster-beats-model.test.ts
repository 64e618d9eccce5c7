import { expect, test } from '@jest/globals';
import { banister } from '../../cli/testing/banister.js';

const planOf = async (name: string) =>
  JSON.parse(
    (await banister(['plan', '-o', 'json', `../shared/cases/faults/controller/${name}.yaml`])).stdout,
  );

test('a DaemonSet whose pod is larger than its template gets an xlarge', async () => {
  expect((await planOf('daemon-raised')).nodeClaims).toMatchObject([{ instanceType: 'c6i.xlarge' }]);
});

test.each(['resize-under-way', 'resized-below-template'])('the node of %s stays', async (name) => {
  expect((await planOf(name)).disruption).toMatchObject({
    moves: [],
    blocked: [{ node: 'n1', code: 'NoSaving' }],
  });
});

test("a volume's zone label is honoured", async () => {
  expect((await planOf('volume-zone-label')).nodeClaims).toMatchObject([{ zone: 'us-east-1c' }]);
});
