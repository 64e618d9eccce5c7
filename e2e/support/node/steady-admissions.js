// Sends the API server one object that passes and one that is denied, as dry runs, again and again.
// On SIGTERM it prints how often each got which answer. Arguments: CA file, token, and the two Deployments as JSON.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const [caFile, token, good, bad] = process.argv.slice(2);
const agent = new Agent({ ca: readFileSync(caFile), keepAlive: true });
const url = 'https://10.96.0.1/apis/apps/v1/namespaces/default/deployments?dryRun=All';
const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
const outcomes = {};
let isStopping = false;
process.once('SIGTERM', () => (isStopping = true));

async function send(label, body) {
  const [response] = await once(request(url, { method: 'POST', agent, headers }).end(body), 'response');
  const { message = 'admitted' } = JSON.parse(await text(response));
  const outcome = `${label}: ${message.includes('denied the request') ? 'denied' : message}`;
  outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
}

while (!isStopping) await Promise.all([send('good', good), send('bad', bad), sleep(100)]);
process.stdout.write(JSON.stringify(outcomes));
agent.destroy();
