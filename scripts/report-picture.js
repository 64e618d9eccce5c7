// Makes the README's picture of the report, from the example cluster.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import buildCli from './build-cli.js';
import { launchChromium } from './chromium.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const WIDTH = 1100;

await buildCli();
const command = ['dist/cli/main.js', 'report', '-o', 'html', 'docs/example-cluster.yaml'];
const html = execFileSync(process.execPath, command, { cwd: root, encoding: 'utf8' });
const browser = await launchChromium();
try {
  const page = await browser.newPage({ viewport: { width: WIDTH, height: 900 }, colorScheme: 'light' });
  await page.setContent(html);
  // The first screen ends where the links to the sections start.
  const { y: height } = await page.locator('nav').boundingBox();
  await page.screenshot({ path: `${root}docs/report.png`, clip: { x: 0, y: 0, width: WIDTH, height } });
} finally {
  await browser.close();
}
