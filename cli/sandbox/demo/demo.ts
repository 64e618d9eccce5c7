import { withSandbox } from '../sandbox.js';
import { showMutations, showPolicy, showRefusals } from './admission.js';
import { showScaleDown, showScaleUp } from './nodes.js';
import { Stage } from './stage.js';

/** What a shell reports for a program that Ctrl-C cut short. */
const EXIT_INTERRUPTED = 130;

export async function runDemo(): Promise<void> {
  await withSandbox(EXIT_INTERRUPTED, async (sandbox) => {
    const stage = new Stage(sandbox);
    await showPolicy(stage);
    await showRefusals(stage);
    await showMutations(stage);
    await showScaleUp(stage);
    await showScaleDown(stage);
    stage.heading('Every step did what it said. To try your own files: banister sandbox');
  });
}
