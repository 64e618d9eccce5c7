import { EC2 } from '@aws-sdk/client-ec2';
import { IAM } from '@aws-sdk/client-iam';
import { SQS } from '@aws-sdk/client-sqs';
import { afterAll, beforeAll } from '@jest/globals';
import { LOOPBACK, reservePort } from '../../cli/sandbox/ports.js';
import { answers, waitFor } from '../../cli/sandbox/wait.js';
import { Workspace } from '../../cli/sandbox/workspace.js';
import { tagList } from '../../controller/providers/aws/tags.js';
import { DISCOVERY, ZONES } from '../../controller/providers/aws/testing/fake-ec2.js';
import { DUMMY_CREDENTIALS } from '../../controller/providers/aws/testing/fixture.js';
import { findTool } from './tools.js';

const FIRST_INSTALL_TIMEOUT_MS = 900_000;

/** The variables that point a Banister process at an emulator, and at nothing else. */
export function awsEnvironment(url: string): NodeJS.ProcessEnv {
  return {
    AWS_ENDPOINT_URL: url,
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: DUMMY_CREDENTIALS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: DUMMY_CREDENTIALS.secretAccessKey,
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_CONFIG_FILE: '/dev/null',
    AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
  };
}

/** An account with two subnets and a group tagged for discovery, an image, the role `node` and the queue `events`. */
export class Moto {
  url = '';
  imageId = '';
  queueUrl = '';
  ec2!: EC2;
  iam!: IAM;
  sqs!: SQS;
  private workspace?: Workspace;

  async start(): Promise<void> {
    // MOTO_SERVER names another release to try.
    const program = process.env.MOTO_SERVER || (await findTool('moto_server'));
    const port = await reservePort();
    this.workspace = new Workspace();
    const daemon = this.workspace.start('moto', program, ['-H', LOOPBACK, '-p', String(port)]);
    this.url = `http://${LOOPBACK}:${port}`;
    await waitFor('moto', () => answers(`${this.url}/moto-api/`), { needs: [daemon] });
    const config = { endpoint: this.url, region: 'us-east-1', credentials: DUMMY_CREDENTIALS };
    [this.ec2, this.iam, this.sqs] = [new EC2(config), new IAM(config), new SQS(config)];
    await this.furnish();
  }

  async stop(): Promise<void> {
    await this.workspace?.close();
  }

  async addRole(RoleName: string): Promise<void> {
    await this.iam.createRole({ RoleName, AssumeRolePolicyDocument: '{}' });
  }

  async addImage(Name: string): Promise<string> {
    // An image that is registered with moto has no architecture, so this copies one of its own.
    const { Images } = await this.ec2.describeImages({
      Filters: [{ Name: 'architecture', Values: ['x86_64'] }],
    });
    return (await this.ec2.copyImage({ Name, SourceImageId: Images![0]!.ImageId, SourceRegion: 'us-east-1' }))
      .ImageId!;
  }

  async addInstance(tags: Record<string, string>): Promise<string> {
    const { Instances } = await this.ec2.runInstances({
      ...{ ImageId: this.imageId, InstanceType: 'm5.large', MinCount: 1, MaxCount: 1 },
      TagSpecifications: [{ ResourceType: 'instance', Tags: tagList(tags) }],
    });
    return Instances![0]!.InstanceId!;
  }

  async instance(id: string) {
    return (await this.ec2.describeInstances({ InstanceIds: [id] })).Reservations![0]!.Instances![0]!;
  }

  async stateOf(id: string): Promise<string | undefined> {
    return (await this.instance(id)).State?.Name;
  }

  async send(MessageBody: string): Promise<void> {
    await this.sqs.sendMessage({ QueueUrl: this.queueUrl, MessageBody });
  }

  private async furnish(): Promise<void> {
    const Tags = tagList(DISCOVERY);
    const { VpcId } = (await this.ec2.createVpc({ CidrBlock: '10.0.0.0/16' })).Vpc!;
    for (const [index, AvailabilityZone] of ZONES.entries()) {
      const subnet = { VpcId, AvailabilityZone, CidrBlock: `10.0.${index}.0/24` };
      await this.ec2.createSubnet({ ...subnet, TagSpecifications: [{ ResourceType: 'subnet', Tags }] });
    }
    const group = { VpcId, GroupName: 'nodes', Description: 'nodes' };
    await this.ec2.createSecurityGroup({
      ...group,
      TagSpecifications: [{ ResourceType: 'security-group', Tags }],
    });
    this.imageId = await this.addImage('node');
    await this.addRole('node');
    this.queueUrl = (await this.sqs.createQueue({ QueueName: 'events' })).QueueUrl!;
  }
}

export function useMoto(): Moto {
  const moto = new Moto();
  beforeAll(() => moto.start(), FIRST_INSTALL_TIMEOUT_MS);
  afterAll(() => moto.stop());
  return moto;
}
