import { defineRule, type Violation } from '../engine/rule.js';
import { list, object, text } from '../engine/schema.js';
import { fieldPath, own } from '../model/objects.js';
import { closestMatch, quote } from '../model/wording.js';
import { providerOfClass } from '../providers/index.js';

const schema = object(
  'An EC2NodeClass must tag its instances and volumes, so that their cost has an owner.',
  {
    required: { required: list('The tags that must have a value.', text('A tag key.'), { minItems: 1 }) },
  },
);

export const nodeClassTags = defineRule({
  schema,
  prepare: ({ required }): string[] => [...new Set(required)],

  checkNodeClass(nodeClass, required): Violation[] {
    const tags = providerOfClass(nodeClass)?.nodeClass.tagsOf?.(nodeClass);
    if (!tags) return [];
    const strays = Object.keys(tags).filter((key) => !required.includes(key));
    return required.flatMap((key) => {
      const path = fieldPath('spec.tags', key);
      const value = own(tags, key);
      if (value != null)
        return String(value).trim() ? [] : { path, message: 'is empty', fix: 'Give it a value.' };
      const slip = closestMatch(key, strays);
      if (slip === undefined) return { path, message: 'missing', fix: 'Add it.' };
      return { path, message: `missing; found ${quote(slip)}`, fix: `Rename it to ${quote(key)}.` };
    });
  },
});
