import { isIP } from 'node:net';
import { type Command, InvalidArgumentError } from 'commander';

/** The flags that `controller --cloud aws` and `doctor` share. */
export interface AwsFlags {
  interruptionQueue?: string;
  clusterEndpoint?: string;
  clusterCaFile?: string;
  clusterCidr?: string;
}

export function addAwsOptions(command: Command): Command {
  return command
    .option('--interruption-queue <name>', 'aws: the SQS queue that gets spot warnings, by name or URL')
    .option(
      '--cluster-endpoint <url>',
      'aws: the API server that nodes join (default: ask EKS)',
      parseEndpoint,
    )
    .option('--cluster-ca-file <file>', "aws: that server's CA, in PEM (default: ask EKS)")
    .option('--cluster-cidr <cidr>', 'aws: the range of Service addresses (default: ask EKS)', parseCidr);
}

function parseEndpoint(text: string): string {
  if (/^https:\/\/\S+$/.test(text) && URL.canParse(text)) return text;
  throw new InvalidArgumentError('Use a URL that starts with https://.');
}

function parseCidr(text: string): string {
  const [, address = '', bits] = /^([^/]+)\/(\d{1,3})$/.exec(text) ?? [];
  const family = isIP(address);
  if (family !== 0 && Number(bits) <= (family === 4 ? 32 : 128)) return text;
  throw new InvalidArgumentError('Use a range such as 10.100.0.0/16.');
}

export function parseClusterName(text: string): string {
  if (/^[A-Za-z0-9][\w.-]{0,99}$/.test(text)) return text;
  throw new InvalidArgumentError('Use at most 100 letters, digits, dots, hyphens and underscores.');
}
