import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';

export const LOOPBACK = '127.0.0.1';

// Below the range that Linux and macOS hand to outgoing connections, so that none takes a chosen port.
const FIRST_PORT = 20_000;
const LAST_PORT = 32_000;
const ATTEMPTS = 200;

/** A free loopback TCP port that no other sandbox will choose while this process lives. */
export async function reservePort(): Promise<number> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const port = randomInt(FIRST_PORT, LAST_PORT);
    if ((await lockPort(port)) && (await isFree(port))) return port;
  }
  throw new Error(`found no free port on ${LOOPBACK} between ${FIRST_PORT} and ${LAST_PORT}`);
}

/** Holds the UDP port of the same number: a lock between processes that the kernel releases. */
async function lockPort(port: number): Promise<boolean> {
  const socket = createSocket('udp4').bind({ port, address: LOOPBACK, exclusive: true }).unref();
  try {
    await once(socket, 'listening');
    return true;
  } catch {
    socket.close();
    return false;
  }
}

async function isFree(port: number): Promise<boolean> {
  const server = createServer().listen(port, LOOPBACK);
  try {
    await once(server, 'listening');
  } catch {
    return false;
  }
  await once(server.close(), 'close');
  return true;
}
