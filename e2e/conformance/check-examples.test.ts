import { expect, test } from '@jest/globals';
import { packagePath } from '../../cli/package-files.js';
import { banister } from '../../cli/testing/banister.js';
import type { Json } from '../support/index.js';

const cwd = packagePath('..', 'shared', 'upstream', 'examples');

test.each(['baseline', 'production'])("check reads all of Karpenter's examples under %s", async (preset) => {
  const { code, stdout, stderr } = await banister(['check', '--preset', preset, '-o', 'json', '.'], { cwd });
  const { findings, unknown, errors } = JSON.parse(stdout);
  expect({ code, stderr, errors }).toEqual({ code: 1, stderr: '', errors: [] });
  expect(unknown.filter(({ message }: Json) => message.includes('could not read'))).toEqual([]);

  // This one names an API version where a group belongs, which Karpenter's own CRD refuses too.
  expect(findings.filter(({ type }: Json) => type === 'karpenterCRD')).toMatchObject([
    { file: 'v1/windows-custom-userdata.yaml', path: 'spec.template.spec.nodeClassRef.group' },
  ]);

  const unbounded = findings
    .filter(({ type }: Json) => type === 'nodePoolLimits')
    .map(({ file }: Json) => file);
  expect(unbounded).toContain('v1/general-purpose.yaml');
  expect(unbounded).not.toContain('v1/100-cpu-limit.yaml');
});
