import { Ajv, type ValidateFunction } from 'ajv';
import { memoize } from '../model/memo.js';
import type { JsonSchema } from './schema.js';

let ajv: Ajv | undefined;

/** The only place where ajv is called. A schema is compiled when it is first needed. */
export const validatorFor = memoize((schema: JsonSchema): ValidateFunction => {
  ajv ??= new Ajv({
    allErrors: true,
    ownProperties: true,
    meta: false,
    validateSchema: false,
    strict: false,
  });
  return ajv.compile(schema);
});
