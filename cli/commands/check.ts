import { type Command, Option } from 'commander';
import type { TestOptions } from '../cases/run.js';
import type { CheckOptions } from '../check/run.js';
import { addRenderOptions } from '../input/options.js';
import { addPolicyOptions, commaSeparated, expiryOption, repeated } from '../policy-options.js';
import { parseNamespace } from '../server-options.js';

function addOfflineOptions(command: Command, formats: string[]): Command {
  return addPolicyOptions(command)
    .option('-n, --namespace <name>', 'the namespace of objects that name none', parseNamespace, 'default')
    .option(
      '--facts <path>',
      'objects to know of but not to judge, such as the pools; may be repeated',
      repeated,
    )
    .option('--exclude-namespaces <names>', 'not judged, besides kube-system; as for webhook', commaSeparated)
    .addOption(
      new Option('-o, --output <format>', 'how to print the result').choices(formats).default('text'),
    );
}

export function registerCheck(program: Command): void {
  addOfflineOptions(addRenderOptions(program.command('check')), [
    'text',
    'json',
    'sarif',
    'junit',
    'github',
    'markdown',
    'exceptions',
  ])
    .description('judge manifests as the webhook would, with no cluster')
    .argument('<path...>', 'files, folders, charts, kustomizations, or - for standard input')
    .option('--enforce', 'treat every rule as Enforce, whatever its mode')
    .option('--enforce-policies', 'treat every policy as Enforce; a rule with its own mode keeps it')
    .option('--baseline <file>', 'report only findings that are new or worse than those in this file')
    .option('--write-baseline <file>', "record today's findings; with --baseline, only those that it has")
    .option('--ignore-input-exceptions', 'count only the exceptions under --policy')
    .addOption(expiryOption())
    .option('--fix', 'mend in the files what has one safe answer, and list the rest')
    .option('--requests-from <file>', 'with --fix, set requests as a saved `report -o json` recommends')
    .option('--diff', 'in text output, show what mutations change; with --fix, only print the patch')
    .action(async (paths: string[], options: CheckOptions) => {
      const { runCheck } = await import('../check/run.js');
      await runCheck(paths, options);
    });
}

export function registerTest(program: Command): void {
  addOfflineOptions(program.command('test'), ['text', 'junit'])
    .description('run cases, which are manifests with an "# expect:" comment, against policies')
    .argument('<path...>', 'files or folders of cases')
    .action(async (paths: string[], options: TestOptions) => {
      const { runCases } = await import('../cases/run.js');
      await runCases(paths, options);
    });
}
