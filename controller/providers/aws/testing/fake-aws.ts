import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { FakeEc2 } from './fake-ec2.js';
import { type Params, parseQuery, Refusal, toXml } from './wire.js';

/** Stands in for an action. `proceed` does the real work. A hook may also give a silence, or half a reply. */
export type Hook = (proceed: () => Params, params: Params) => Params | 'hang' | 'reset' | 'truncate';

export const CLUSTER = { endpoint: 'https://cluster.invalid', ca: btoa('the CA'), cidr: '10.100.0.0/16' };

/** A loopback server that speaks the wire formats of EC2, SQS, SSM, EKS and Pricing to the real SDK. */
export class FakeAws {
  readonly ec2 = new FakeEc2();
  readonly parameters = new Map<string, string>();
  /** On-demand, by type. */
  readonly prices = new Map<string, number>();
  /** The queue, by receipt handle. A message is delivered once, unless `delivered` forgets it. */
  readonly messages = new Map<string, string>();
  readonly delivered = new Set<string>();
  readonly hooks = new Map<string, Hook>();
  url = '';
  private readonly log: { action: string; params: Params }[] = [];
  private readonly server = createServer((request, response) => void this.serve(request, response));

  async start(): Promise<this> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return this;
  }

  async stop(): Promise<void> {
    this.server.close().closeAllConnections();
    await once(this.server, 'close');
  }

  calls(action: string): Params[] {
    return this.log.filter((call) => call.action === action).map(({ params }) => params);
  }

  /** Lets the hook answer the next few calls. */
  intercept(action: string, hook: Hook, times = Infinity): void {
    this.hooks.set(action, (proceed, params) => (times-- > 0 ? hook(proceed, params) : proceed()));
  }

  refuse(action: string, refusal: Refusal, times = Infinity): void {
    const refuse = (): never => {
      throw refusal;
    };
    this.intercept(action, refuse, times);
  }

  send(body: string): void {
    this.messages.set(`handle-${this.messages.size}-${this.delivered.size}`, body);
  }

  private readonly actions: Record<string, (params: Params) => Params> = {
    ...this.ec2.actions,
    GetCallerIdentity: () => ({ GetCallerIdentityResult: { Arn: 'arn:aws:iam::123456789012:role/test' } }),
    DescribeCluster: () => ({
      cluster: {
        endpoint: CLUSTER.endpoint,
        version: '1.34',
        certificateAuthority: { data: CLUSTER.ca },
        kubernetesNetworkConfig: { serviceIpv4Cidr: CLUSTER.cidr },
      },
    }),
    GetParameter: ({ Name }) => {
      if (!this.parameters.has(Name)) throw new Refusal('ParameterNotFound');
      return { Parameter: { Name, Value: this.parameters.get(Name) } };
    },
    GetProducts: ({ NextToken = '0' }) => {
      const end = Number(NextToken) + this.ec2.pageSize;
      const PriceList = [...this.prices].slice(Number(NextToken), end).map(describeProduct);
      return { PriceList, NextToken: end < this.prices.size ? String(end) : undefined };
    },
    GetQueueUrl: ({ QueueName }) => ({ QueueUrl: `https://sqs.invalid/123456789012/${QueueName}` }),
    ReceiveMessage: ({ MaxNumberOfMessages }) => {
      const due = [...this.messages]
        .filter(([handle]) => !this.delivered.has(handle))
        .slice(0, MaxNumberOfMessages);
      for (const [handle] of due) this.delivered.add(handle);
      const md5 = (body: string): string => createHash('md5').update(body).digest('hex');
      return {
        Messages: due.map(([ReceiptHandle, Body]) => ({ ReceiptHandle, Body, MD5OfBody: md5(Body) })),
      };
    },
    DeleteMessage: ({ ReceiptHandle }) => {
      if (!this.messages.delete(ReceiptHandle)) throw new Refusal('ReceiptHandleIsInvalid');
      return {};
    },
  };

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await text(request);
    const target = request.method === 'GET' ? 'DescribeCluster' : request.headers['x-amz-target']?.toString();
    const params: Params = target ? JSON.parse(body || '{}') : parseQuery(body);
    const action: string = target?.split('.').at(-1) ?? params.Action;
    this.log.push({ action, params });
    const proceed = (): Params => {
      if (params.DryRun) throw new Refusal('DryRunOperation', 'would have succeeded', 412);
      if (!this.actions[action]) throw new Refusal('InvalidAction', action);
      return this.actions[action](params);
    };
    try {
      const hook = this.hooks.get(action);
      const reply = hook ? hook(proceed, params) : proceed();
      if (reply === 'reset') request.socket.destroy();
      else if (reply === 'truncate') response.end(firstHalf(toXml({ [`${action}Response`]: proceed() })));
      else if (reply !== 'hang')
        response.end(target ? JSON.stringify(reply) : toXml({ [`${action}Response`]: reply }));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const { code, message, status } = error;
      const fault = { Error: { Code: code, Message: message } };
      const isEc2 = request.headers.authorization?.includes('/ec2/');
      const xml = toXml(isEc2 ? { Response: { Errors: fault } } : { ErrorResponse: fault });
      response.writeHead(status).end(target ? JSON.stringify({ __type: code, message }) : xml);
    }
  }
}

function firstHalf(xml: string): string {
  return xml.slice(0, xml.lastIndexOf('<', xml.length / 2));
}

function describeProduct([instanceType, price]: [string, number]): string {
  const dimension = { unit: 'Hrs', pricePerUnit: { USD: price.toFixed(10) } };
  return JSON.stringify({
    product: { attributes: { instanceType } },
    terms: { OnDemand: { 'SKU.TERM': { priceDimensions: { 'SKU.TERM.RATE': dimension } } } },
  });
}
