import type { KubeClient } from './client.js';

/** The API server's `MAJOR.MINOR`. */
export async function serverVersion(client: KubeClient): Promise<string> {
  const { major, minor } = await client.call<{ major: string; minor: string }>({
    method: 'GET',
    path: '/version',
  });
  // EKS reports a minor such as "34+".
  return `${major}.${Number.parseInt(minor)}`;
}
