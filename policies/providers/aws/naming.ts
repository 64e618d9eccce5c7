// How EC2 names its instance types and zones.
import { BoundedCache } from '../../model/memo.js';
import type { Naming, TypeName } from '../../model/provider.js';
import { EC2_LABEL } from './labels.js';
import { isForeignZone } from './market.js';

const typeNames = new BoundedCache<TypeName>(4096);

/** Splits `m7i-flex.large`. In `u-6tb1`, the generation follows the memory size. */
export function parseTypeName(name: string): Readonly<TypeName> {
  return typeNames.get(name, splitTypeName);
}

function splitTypeName(name: string): TypeName {
  const parts = name.split('.');
  const family = parts[0] ?? '';
  const match = /^([a-z]+)(?:-\d+tb)?(\d+)/.exec(family);
  return { category: match?.[1] ?? '', generation: match?.[2] ?? '', family, size: parts[1] ?? '' };
}

const LABEL_TEXT = /^[a-z0-9-]+$/;

export const EC2_NAMING: Naming = {
  parse: parseTypeName,
  isType: (text) => /^[^.]+\.[a-z0-9-]+$/.test(text),
  isFamily: (text) => /^[a-z]+(-\d+tb)?\d+[a-z0-9-]*$/.test(text),
  isSize: (text) => /^(nano|micro|small|medium|large|\d*xlarge|metal(-\d+xl)?)$/.test(text),
  hasAccelerator: (name) => /^(g|gr|p|inf|trn|dl)(\d|$)/i.test(name),
  newValues: new Map([
    [EC2_LABEL.category, /^[a-z]{1,3}$/],
    [EC2_LABEL.size, /^(\d+xlarge|metal-\d+xl)$/],
    [EC2_LABEL.hypervisor, /^$/],
    [EC2_LABEL.cpuManufacturer, /^apple$/],
    [EC2_LABEL.gpuName, LABEL_TEXT],
    [EC2_LABEL.gpuManufacturer, LABEL_TEXT],
    [EC2_LABEL.acceleratorName, LABEL_TEXT],
  ]),
  isForeignZone,
  zonesIn: (region) => [...'abcdef'].map((letter) => region + letter),
};
