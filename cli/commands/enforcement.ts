import { Argument, type Command } from 'commander';

interface Options {
  kubeconfig?: string;
  context?: string;
  name: string;
}

export function registerEnforcement(program: Command): void {
  program
    .command('enforcement')
    .description('turn admission off in an emergency, even with every replica down, or on again')
    .addArgument(new Argument('<action>').choices(['off', 'on', 'status']))
    .option('--kubeconfig <file>', 'default: KUBECONFIG, then ~/.kube/config')
    .option('--context <name>', 'the kubeconfig context to use')
    .option('--name <name>', 'the name of the webhook configurations', 'banister')
    .action(run);
}

async function run(action: string, options: Options): Promise<void> {
  const { KubeClient } = await import('../../kube/index.js');
  const { readSwitch, switchOff, switchOn } = await import('../../webhook/registration/emergency-switch.js');
  const client = await KubeClient.connect(options);
  try {
    const before = await readSwitch(client, options.name);
    if (action === 'off') await switchOff(client, options.name);
    if (action === 'on') await switchOn(client, options.name);
    process.stdout.write(`enforcement is ${action === 'status' ? before : action}\n`);
  } finally {
    client.close();
  }
}
