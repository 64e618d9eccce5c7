import { runInContext } from 'node:vm';
import { TestEnvironment } from 'jest-environment-node';

const BUILT_INS = [
  ...['Array', 'Boolean', 'JSON', 'Map', 'Math', 'Number', 'Object', 'Set', 'String', 'Symbol', 'WeakMap'],
  ...['Float64Array', 'Int32Array', 'Uint8Array'],
];

export default class BanisterEnvironment extends TestEnvironment {
  async setup() {
    await super.setup();
    // In jest's sandbox each read of a global is a call into C++, which doubles the time of a plan.
    runInContext(`const { ${BUILT_INS.join()} } = globalThis;`, this.getVmContext());
    this.global.failureListeners = new Set();
  }

  /** Tells the cluster harness of failures, which jest's hooks cannot see. */
  handleTestEvent({ name }) {
    if (name !== 'test_fn_failure' && name !== 'hook_failure') return;
    for (const listener of this.global.failureListeners) listener();
  }
}
