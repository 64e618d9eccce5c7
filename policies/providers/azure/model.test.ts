import { expect, test } from '@jest/globals';
import { MiB } from '../../model/resources.js';
import { azureCatalog, azureMarket } from './catalog.js';
import { SKU_LABEL } from './labels.js';
import { aksClassHash, aksDrift } from './node-class.js';

const sizeNamed = (name, spec = {}) => azureCatalog(azureMarket(), { metadata: {}, spec }).byName.get(name);

test.each([
  ['Standard_D4pls_v6', ['D', 'Dpls_v6', '6', '0', undefined, undefined]],
  ['Standard_B12ms', ['B', 'Bms', '1', '0', undefined, undefined]],
  ['Standard_M48ds_1_v3', ['M', 'Mds_v3', '3', '0', undefined, undefined]],
  ['Standard_NC24ads_A100_v4', ['N', 'NCads_v4', '4', '1', 'nvidia', 'A100']],
  ['Standard_NC12s_v3', ['N', 'NCs_v3', '3', '2', 'nvidia', undefined]],
  ['Standard_NV4ads_V710_v5', ['N', 'NVads_v5', '5', '0', 'amd', 'V710']],
])('the labels of %s', (name, expected) => {
  const { family, series, version, gpuCount, gpuManufacturer, gpuName } = SKU_LABEL;
  const { labels } = sizeNamed(name);
  expect([family, series, version, gpuCount, gpuManufacturer, gpuName].map((key) => labels[key])).toEqual(
    expected,
  );
});

test.each([
  ['Standard_D2s_v5', 100, 1843],
  ['Standard_D4s_v5', 140, 2662],
  ['Standard_E8s_v5', 180, 5611],
  ['Standard_E32s_v5', 420, 12_165],
])('AKS reserves of %s %dm and %dMi, and 750Mi against eviction', (name, millicores, mebibytes) => {
  const { capacity, allocatable } = sizeNamed(name);
  expect(capacity.cpu - allocatable.cpu).toBe(millicores);
  expect((capacity.memory - allocatable.memory) / MiB).toBe(mebibytes + 750);
});

test('a node has its whole GiB less 7.5%, its GPUs, and the disk of its class', () => {
  expect(sizeNamed('Standard_NC48ads_A100_v4', { osDiskSizeGB: 300 }).capacity).toEqual({
    cpu: 48_000,
    memory: 407 * 1024 * MiB,
    'ephemeral-storage': 300e9,
    pods: 250,
    'nvidia.com/gpu': 2,
  });
});

test('tags are no drift', () => {
  const hash = (spec) => aksClassHash({ metadata: {}, spec }, JSON.stringify);
  expect(hash({ maxPods: 50, tags: { team: 'shop' } })).toBe(hash({ maxPods: 50 }));
});

test("an AKS machine's short name for its image counts as the image", () => {
  const id =
    '/subscriptions/1/resourceGroups/g/providers/Microsoft.Compute/galleries/Linux/images/gen2/versions/7.1';
  const reasonFor = (imageID) => aksDrift({ status: { imageID } }, { status: { images: [{ id }] } })?.reason;
  expect([id, 'Linux-gen2-7.1', 'Linux-gen2-7.0'].map(reasonFor)).toEqual([
    undefined,
    undefined,
    'ImageDrift',
  ]);
});
