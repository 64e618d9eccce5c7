import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { compileFunction } from 'node:vm';
import { Ajv } from 'ajv';
import standaloneCode from 'ajv/dist/standalone/index.js';
import { build } from 'esbuild';

const engine = fileURLToPath(new URL('../policies/engine', import.meta.url));
const COMMON_JS = { bundle: true, platform: 'node', format: 'cjs', logLevel: 'error' };

/** Every schema that the engine validates against. */
const LIST_SCHEMAS = `
  import { RULES } from '../rules/index.js';
  import { POLICY_OUTLINE_SCHEMA } from './compile.js';
  import { EXCEPTION_SPEC_SCHEMA } from './policy-schema.js';
  export const schemas = () =>
    [POLICY_OUTLINE_SCHEMA, EXCEPTION_SPEC_SCHEMA, ...Object.values(RULES).map((rule) => rule.schema)];`;

async function loadSchemas() {
  const { outputFiles } = await build({
    stdin: { contents: `${LIST_SCHEMAS} export { AJV_OPTIONS } from './validator.js';`, resolveDir: engine },
    write: false,
    ...COMMON_JS,
  });
  const module = { exports: {} };
  compileFunction(outputFiles[0].text, ['module', 'require'])(module, createRequire(import.meta.url));
  return module.exports;
}

/** One file for each schema, so that only those in use are read. */
async function writeValidators(folder) {
  const { schemas, AJV_OPTIONS } = await loadSchemas();
  const write = (schema, index) => {
    const ajv = new Ajv({ ...AJV_OPTIONS, code: { source: true } });
    const stdin = { contents: standaloneCode(ajv, ajv.compile(schema)), resolveDir: engine };
    return build({ ...COMMON_JS, stdin, minify: true, outfile: `${folder}/${index}.cjs` });
  };
  await Promise.all(schemas().map(write));
}

const VALIDATOR_MODULE = `${LIST_SCHEMAS}
  import { createRequire } from 'node:module';
  const load = createRequire(import.meta.url);
  export const validatorFor = (schema) => load('./validators/' + schemas().indexOf(schema) + '.cjs');`;

/** Replaces policies/engine/validator.ts. Loading ajv and compiling take longer than all the rest of a check. */
export const precompileValidators = {
  name: 'precompile-validators',
  setup(bundler) {
    const { absWorkingDir, outdir } = bundler.initialOptions;
    bundler.onLoad({ filter: /policies[\\/]engine[\\/]validator\.ts$/ }, async () => {
      await writeValidators(join(absWorkingDir, outdir, 'validators'));
      return { contents: VALIDATOR_MODULE, resolveDir: engine };
    });
  },
};
