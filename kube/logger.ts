import { destination, pino, stdTimeFunctions, type Logger } from 'pino';
import { messageOf } from './errors.js';

export type { Logger };

/** JSON lines on standard error. An `err` is logged as its message only: errors can carry request bodies. */
export function createLogger(name: string, level = 'info'): Logger {
  return pino(
    {
      level,
      base: { name },
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      serializers: { err: messageOf },
    },
    destination({ fd: 2, sync: true }),
  );
}

export const silentLogger: Logger = pino({ level: 'silent' }, { write: () => undefined });
