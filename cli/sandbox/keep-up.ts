import { dirname } from 'node:path';
import { packagePath } from '../package-files.js';
import { type Sandbox, withSandbox } from './sandbox.js';

/** Keeps a sandbox up until a stop signal, or until one of its programs fails. */
export async function keepSandboxUp(): Promise<void> {
  await withSandbox(0, async (sandbox) => {
    process.stdout.write(instructions(sandbox));
    await Promise.race(sandbox.daemons.map((daemon) => daemon.exited));
    for (const daemon of sandbox.daemons) daemon.assertRunning();
  });
}

/** Also a shell script, for whoever saves the output. */
function instructions({ plane, folder, webhook, controller }: Sandbox): string {
  return `
# The sandbox is up, and empty. In another terminal:
export KUBECONFIG=${shellWord(plane.kubeconfig)}
export PATH=${shellWord(dirname(plane.programs.kubectl))}:"$PATH"

# Then try a policy, a pool and an app:
#   kubectl apply -f ${shellWord(packagePath('manifests', 'examples'))}
#   kubectl get nodeclaims,pods
#
# Webhook metrics:    ${webhook.metricsUrl}/metrics
# Controller metrics: ${controller.metricsUrl}/metrics
# Logs:               ${folder}/*.log
# Ctrl-C removes it all.
`;
}

function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
