// The README's example, through the built command line.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { packagePath } from '../../package-files.js';
import { banister } from '../../testing/banister.js';

const README = readFileSync(packagePath('README.md'), 'utf8');

test("the README's command gives the figures of its picture", async () => {
  const [, command] = /main\.js (report .*) > report\.html/.exec(README);
  const [, caption] = /!\[(.*)\]\(docs\/report\.png\)/.exec(README);
  const { code, stdout } = await banister(command.split(' '), { cwd: packagePath() });
  expect(code).toBe(0);
  // If they differ, run `npm run picture` and mend its caption.
  expect(stdout.match(/(?<=<strong>)[^<]+/g)).toEqual(caption.match(/\$\d+(,\d+)*|\d+ workloads/g));
});

test.each(['text', 'markdown', 'json', 'html'])(
  'the charting library is loaded only for the page: -o %s',
  async (format) => {
    const withCharts = readdirSync(packagePath('dist', 'cli')).filter((name) =>
      readFileSync(packagePath('dist', 'cli', name), 'utf8').includes('node_modules/echarts/'),
    );
    const dump = packagePath('docs', 'example-cluster.yaml');
    // Node then logs each module that it loads.
    const { code, stderr } = await banister(['report', '-o', format, dump], { env: { NODE_DEBUG: 'esm' } });
    expect(code).toBe(0);
    expect(withCharts.some((name) => stderr.includes(name))).toBe(format === 'html');
  },
);
