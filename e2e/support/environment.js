import { TestEnvironment } from 'jest-environment-node';

/** Tells the cluster harness of failures, which jest's hooks cannot see. */
export default class EndToEndEnvironment extends TestEnvironment {
  async setup() {
    await super.setup();
    this.global.failureListeners = new Set();
  }

  handleTestEvent({ name }) {
    if (name !== 'test_fn_failure' && name !== 'hook_failure') return;
    for (const listener of this.global.failureListeners) listener();
  }
}
