import { networkInterfaces } from 'node:os';
import { expect, test } from '@jest/globals';
import { Registry } from 'prom-client';
import { serveHealth } from './health-server.js';

test('on "::" it answers on the loopback address of each family that the machine has', async () => {
  const loopbacks = Object.values(networkInterfaces())
    .flatMap((addresses) => addresses ?? [])
    .filter(({ address }) => address === '127.0.0.1' || address === '::1');
  const health = await serveHealth({
    host: '::',
    port: 0,
    registry: new Registry(),
    whyNotReady: () => undefined,
  });
  try {
    expect(loopbacks).not.toEqual([]);
    for (const { address, family } of loopbacks) {
      const host = family === 'IPv6' ? `[${address}]` : address;
      expect(await (await fetch(`http://${host}:${health.port}/readyz`)).text()).toBe('ok\n');
    }
  } finally {
    health.close();
  }
});
