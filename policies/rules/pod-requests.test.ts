import { describe, expect, test } from '@jest/globals';
import { judge } from '../engine/judge.js';
import { formatWarnings } from '../engine/messages.js';
import { mutate } from '../engine/mutate.js';
import { pod, SIZED, workload } from '../testing/objects.js';
import { checked, worldOf } from '../testing/worlds.js';

const sized = (resources) => ({ containers: [{ name: 'app', resources }] });
const paths = (spec, params = {}, others = []) =>
  checked({ podRequests: params }, workload({ spec }), others).findings.map(({ path }) =>
    path.replace('spec.template.spec.', ''),
  );
const limitRange = (item, namespace = 'shop') => ({
  apiVersion: 'v1',
  kind: 'LimitRange',
  metadata: { name: 'r', namespace },
  spec: { limits: [{ type: 'Container', ...item }] },
});

describe('judges what the pod will really get', () => {
  test.each([
    ['requests', sized({ requests: { cpu: 0.5, memory: '1e9' } }), []],
    ['limits alone', sized({ limits: SIZED.requests }), []],
    ['pod-level requests', { ...sized(), resources: SIZED }, []],
    ['pod-level limits', { ...sized(), resources: { limits: SIZED.requests } }, []],
    ['an ephemeral container', { ephemeralContainers: [{ name: 'debug' }] }, []],
    [
      'a pod-level request for CPU only',
      { ...sized(), resources: { requests: { cpu: 1 } } },
      ['containers[0].resources.requests.memory'],
    ],
    [
      'zero beside a limit',
      sized({ requests: { cpu: '0' }, limits: SIZED.requests }),
      ['containers[0].resources.requests.cpu'],
    ],
    [
      'a sidecar',
      { initContainers: [{ name: 's', restartPolicy: 'Always', resources: { requests: { cpu: 1 } } }] },
      ['initContainers[0].resources.requests.memory'],
    ],
  ])('%s', (_name, spec, expected) => expect(paths(spec)).toEqual(expected));

  test.each(['defaultRequest', 'default', 'max', 'min'])("a LimitRange's %s becomes the request", (field) => {
    expect(paths(sized(), {}, [limitRange({ [field]: SIZED.requests })])).toEqual([]);
    expect(paths(sized(), {}, [limitRange({ [field]: SIZED.requests }, 'other')])).toHaveLength(2);
  });

  test('a LimitRange made after a pod does nothing for it', () => {
    const world = worldOf({ podRequests: {} }, [limitRange({ default: SIZED.requests })]);
    expect(judge({ operation: 'CREATE', object: pod(sized()) }, world).allowed).toBe(false);
  });

  test('limits are required only when asked for', () => {
    expect(paths({}, { limits: ['memory'] })).toEqual(['containers[0].resources.limits.memory']);
  });

  test('512m of memory is half a byte', () => {
    const { findings } = checked({ podRequests: {} }, pod(sized({ requests: { cpu: 1, memory: '512m' } })));
    expect(findings).toMatchObject([{ message: expect.stringContaining('half a byte') }]);
  });
});

describe('defaults', () => {
  const rule = { podRequests: { defaults: { cpu: '100m', memory: '128Mi' } } };
  const requestsOf = (resources) =>
    checked(rule, pod(sized(resources))).after.spec.containers[0].resources.requests;

  test('fill in what is missing, never above a limit, and never lowering what it implies', () => {
    expect(requestsOf({ requests: { cpu: '2' } })).toEqual({ cpu: '2', memory: '128Mi' });
    expect(requestsOf({ limits: { memory: '1Gi' } })).toEqual({ cpu: '100m', memory: '1Gi' });
    expect(requestsOf({ requests: { cpu: '0' }, limits: { cpu: '50m' } })).toEqual({
      cpu: '50m',
      memory: '128Mi',
    });
  });

  test.each([
    ['227Mi', { cpu: '100m' }],
    ['228Mi', { cpu: '100m', memory: '128Mi' }],
  ])("keep a pod within a LimitRange's max of %s", (memory, expected) => {
    const containers = [{ name: 'app', resources: { limits: { memory: '100Mi' } } }, { name: 'side' }];
    const { after } = checked(rule, pod({ containers }), [limitRange({ type: 'Pod', max: { memory } })]);
    expect(after.spec.containers[1].resources.requests).toEqual(expected);
  });

  test('are recorded and idempotent, and leave the request untouched', () => {
    const world = worldOf(rule);
    const object = pod(sized());
    const once = mutate({ operation: 'CREATE', object }, world).object;
    expect(object).toEqual(pod(sized()));
    expect(once.metadata.annotations['banister.dev/mutations']).toContain(
      'test/rule spec.containers[0].resources.requests.cpu: 100m',
    );
    expect(mutate({ operation: 'CREATE', object: once }, world)).toEqual({ object: once, changes: [] });
  });

  test('never touch an update, a template, a pod sized as a whole, or anything outside Enforce', () => {
    expect(mutate({ operation: 'UPDATE', object: pod(sized()) }, worldOf(rule)).changes).toEqual([]);
    expect(checked(rule, workload({ spec: sized() })).changes).toEqual([]);
    expect(checked(rule, pod({ ...sized(), resources: SIZED })).changes).toEqual([]);
    expect(checked({ ...rule, mode: 'Warn' }, pod(sized())).changes).toEqual([]);
  });

  test('let a template pass, with a warning that says what its pods will get', () => {
    const verdict = checked(rule, workload({ spec: sized() }));
    expect(verdict.findings).toEqual([]);
    expect(formatWarnings(verdict)).toEqual([
      expect.stringMatching(/^\[rule\] .*its pods will get .*cpu: 100m.*memory: 128Mi/),
    ]);
  });
});
