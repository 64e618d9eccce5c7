import { existsSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { chromium } from 'playwright-core';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];

/** Playwright turns off the background services. Chromium would still look up its maker's hosts. */
const FLAGS = ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND'];

function findChromium() {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  const onPath = NAMES.flatMap((name) => folders.map((folder) => resolve(folder, name))).find(existsSync);
  const path = process.env.CHROMIUM_PATH || onPath;
  if (!path) throw new Error('Chromium is not on PATH. Install it, or name its program in CHROMIUM_PATH.');
  return path;
}

/** The machine's own Chromium, headless, and with no network. */
export function launchChromium() {
  return chromium.launch({ executablePath: findChromium(), args: FLAGS });
}
