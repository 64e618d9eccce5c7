// The only place where ajv is called. The command line gets the same validators compiled at build time,
// by scripts/precompile-validators.js.
import { Ajv, type Options, type ValidateFunction } from 'ajv';
import { memoize } from '../model/memo.js';
import type { JsonSchema } from './schema.js';

export const AJV_OPTIONS: Options = {
  allErrors: true,
  ownProperties: true,
  meta: false,
  validateSchema: false,
  strict: false,
};

let ajv: Ajv | undefined;

/** A schema is compiled when it is first needed. */
export const validatorFor = memoize((schema: JsonSchema): ValidateFunction => {
  ajv ??= new Ajv(AJV_OPTIONS);
  return ajv.compile(schema);
});
