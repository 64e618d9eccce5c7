import type { Command } from 'commander';

export function registerSandbox(program: Command): void {
  program
    .command('sandbox')
    .description('run a real local control plane with Banister and the simulated cloud, until Ctrl-C')
    .action(async () => (await import('../sandbox/sandbox.js')).keepSandboxUp());
}

export function registerDemo(program: Command): void {
  program
    .command('demo')
    .description('show refusals, mutations and nodes coming and going, in a sandbox')
    .action(async () => (await import('../sandbox/demo/demo.js')).runDemo());
}
