import Sequencer from '@jest/test-sequencer';

/** Starts the end-to-end files first. They mostly wait, so the unit tests fill the gaps at the end. */
export default class EndToEndFirst extends Sequencer {
  async sort(tests) {
    const isUnit = (test) => Number(test.context.config.displayName.name === 'unit');
    return (await super.sort(tests)).toSorted((a, b) => isUnit(a) - isUnit(b));
  }
}
