import { describe, expect, test } from '@jest/globals';
import { namespace, pod, workload } from '../testing/objects.js';
import { admitsUpdate, outcome } from '../testing/pools.js';
import { problemsOf } from '../testing/worlds.js';

const rule = (expression, more = {}) => ({
  cel: { kinds: ['Deployment'], expression, message: 'no', ...more },
});
const SUBJECT = workload({
  replicas: 3,
  meta: { labels: JSON.parse('{"constructor": "a", "__proto__": "b"}') },
});
const judged = (expression, object = SUBJECT) =>
  outcome(rule(expression), object, [namespace('shop', { tier: 'gold' })]);

test.each([
  "has(object.metadata.labels) && 'constructor' in object.metadata.labels",
  "object.metadata.labels['__proto__'] == 'b' && !('toString' in object.metadata.labels)",
  'object.spec.replicas % 2 == 1',
  "object.?spec.?nothing.orValue('x') == 'x'",
  "oldObject == null && request.operation == 'CREATE' && request.kind.group == 'apps'",
  "namespaceObject.metadata.labels.tier == 'gold'",
  "object.spec.template.spec.containers.all(c, c.name.matches('(?i)^APP$') && matches(c.image, ':[[:digit:]]'))",
  "quantity(object.spec.template.spec.containers[0].resources.requests.cpu).isLessThan(quantity('1'))",
  "quantity('1Ki') == quantity('1024') && quantity('1k') != quantity('1Ki') && quantity(2).isGreaterThan(quantity(0.5))",
  "quantity('500m').add(quantity('500m')).add(1).asInteger() == 2 && !quantity('1.5').isInteger()",
  "quantity('1').sub(2).sign() == -1 && quantity('1').compareTo(quantity('1000m')) == 0",
  "isQuantity('1e3') && !isQuantity('1GB') && quantity('250m').asApproximateFloat() == 0.25",
  'has(object.spec.template.spec.containers[0].resources.requests) && !has([object.spec][0].paused)',
  "object.spec.template.spec.containers.all(c, has([c][0].name)) && !has({'a': 1}.b)",
  "namespaceObject.metadata.labels['kubernetes.io/metadata.name'] == 'shop'",
  "'a-b-c'.replace('-', '$&') == 'a$&b$&c' && 'a-b-c'.replace('-', '', 1) == 'ab-c' && 'ab'.replace('', '-') == '-a-b-'",
  "'abc'.charAt(1) == 'b' && 'a12b3'.find('[0-9]+') == '12' && 'a'.find('b') == ''",
  "'a12b3'.findAll('[0-9]+') == ['12', '3'] && 'a12b3'.findAll('[0-9]', 1) == ['1']",
  '[1, 2].sum() == 3 && [0.5, 1.0].sum() == 1.5 && [2, 1, 3].min() == 1 && [2, 3, 1].max() == 3',
  "dyn(['a', 'b', 'a']).indexOf('a') == 0 && [1, 2, 1].lastIndexOf(1) == 2 && [1].indexOf(2) == -1",
  "object.kind.indexOf('e') == 1 && object.kind.lastIndexOf('e') == 7 && ['a'].all(url, url == 'a')",
  "['a', 'b'].isSorted() && ![2, 1].isSorted()",
  'sets.contains([1, 2], [2]) && !sets.equivalent([1, 2], [2]) && !sets.intersects([1], [2])',
])('evaluates %s', (expression) => {
  expect([judged(expression), judged(`!(${expression})`)]).toEqual(['pass', ': no.']);
});

test.each([
  ['object.spec.(', 'expression: '],
  ['objekt.spec', 'Unknown variable: objekt at character 1'],
  ['1 + 1', 'gives int, not bool'],
  ["object.kind.matches('(?=a)')", 'unsupported Perl syntax'],
  ["object.kind.find('(') == ''", 'missing closing )'],
  ['has(objekt[0].spec)', 'Unknown variable: objekt'],
  ['1.matches(2)', 'expression: '],
  ['nothing(object)', 'no matching overload'],
  ["object.metadata.labels.all(k, v, v != '')", 'comprehensions with two variables are not available'],
  ['[1].transformList(i, v, v) == [1]', 'comprehensions with two variables are not available'],
  ["url(object.spec.link).getHost() == 'a'", `uses "url", but Kubernetes' URL functions are not available`],
  ["cidr('10.0.0.0/8').containsIP(object.spec.ip)", 'IP address and CIDR functions are not available'],
  ["ip.isCanonical('::1')", 'IP address and CIDR functions are not available'],
  ['format.dns1123Label().validate(object.kind).hasValue()', 'format functions are not available'],
  ["'%s'.format([object.kind]) == 'a'", 'format functions are not available'],
  ['object.spec.links.all(url, url == objekt)', 'Unknown variable: objekt'],
])('refuses %s when the policy is compiled', (expression, problem) => {
  expect(problemsOf(rule(expression)).join()).toContain(problem);
});

test.each([
  ["object.metadata.labels.team == 'a'", 'No such key: team'],
  ['object.spec.replicas', 'neither true nor false'],
  ["quantity('lots').sign() > 0", '"lots" is not a quantity'],
])('an error in %s is a violation', (expression, cause) => {
  expect(judged(expression)).toContain(cause);
});

describe('cost', () => {
  const holding = (data) => ({ ...SUBJECT, data });
  const numbers = (length) => holding(Array.from({ length }, (_, index) => index));
  const doubled = (twice, end) =>
    `cel.bind(a, object.data, ${`cel.bind(a, ${twice}, `.repeat(40)}${end}${')'.repeat(41)}`;

  test.each([
    ['nested loops', 'object.data.all(a, object.data.all(b, object.data.all(c, a + b + c >= 0)))'],
    ['loops whose error is absorbed', 'object.data.all(a, object.data.all(b, a + b >= 0)) || true'],
    ['a list that doubles', doubled('a + a', 'size(a) > 0')],
    ['a text that is squared', "cel.bind(t, object.data.map(a, 'aaaa').join(), t.replace('a', t) != '')"],
    ['a comparison of shared lists', doubled('[a, a]', 'a == a')],
  ])('stops %s, and starts afresh next time', (_, expression) => {
    expect(judged(expression, numbers(1000))).toContain('more than 200000 steps');
    expect(judged('object.data.all(a, a >= 0)', numbers(1000))).toBe('pass');
  });

  test('counts an error in each item of a long list, and reports the limit and not the first error', () => {
    expect(judged('object.data.exists(a, a == 999 || a.name == 1)', numbers(1000))).toBe('pass');
    expect(judged('object.data.exists(a, a.name == 1)', numbers(10_000))).toContain('more than 200000 steps');
  });

  test('excuses no change to the spec of an object that was past it already, but lets it scale', () => {
    const slow = rule('object.data.all(a, object.data.all(b, a + b >= 0)) && !has(object.spec.paused)');
    const stored = numbers(1000);
    const changed = (spec) => ({ ...stored, spec: { ...stored.spec, ...spec } });
    expect(admitsUpdate(slow, stored, changed({ replicas: 7 }))).toBe(true);
    expect(admitsUpdate(slow, stored, changed({ minReadySeconds: 1 }))).toBe(false);
  });

  test('lets a long list be mapped and filtered', () => {
    expect(judged('size(object.data.map(a, a + 1).filter(a, a > 0)) == 5000', numbers(5000))).toBe('pass');
  });

  test('finishes a pattern that would backtrack for ever', () => {
    expect(judged("[1].all(x, object.data.matches('^(a+)+$'))", holding(`${'a'.repeat(200)}!`))).toBe(
      ': no.',
    );
  });
});

test('a missing namespace is unknown only to an expression that reads it', () => {
  expect(outcome(rule('namespaceObject == null'), SUBJECT)).toBe('unknown');
  expect(outcome(rule('true'), SUBJECT)).toBe('pass');
});

test('a rule on Pods judges templates, and a kind may have a group', () => {
  const onPods = rule('!has(object.spec.hostNetwork)', { kinds: ['Pod'], path: 'spec.hostNetwork' });
  expect(outcome(onPods, workload({ spec: { hostNetwork: true } }))).toBe(
    'spec.template.spec.hostNetwork: no.',
  );
  expect(outcome(onPods, pod())).toBe('pass');
  expect(outcome(rule('false', { kinds: ['Deployment.example.com'] }), SUBJECT)).toBe('pass');
  expect(outcome(rule('false', { kinds: ['Deployment.apps'] }), SUBJECT)).toBe(': no.');
});

test('an update is denied for a transition, but not for an old fault', () => {
  const growing = rule('object.spec.replicas <= oldObject.spec.replicas * 2', { operations: ['UPDATE'] });
  expect(outcome(growing, SUBJECT)).toBe('pass');
  expect(admitsUpdate(growing, SUBJECT, workload({ replicas: 7 }))).toBe(false);
  const unguarded = rule('object.spec.replicas <= oldObject.spec.replicas');
  expect(admitsUpdate(unguarded, SUBJECT, workload({ replicas: 7 }))).toBe(false);
  expect(admitsUpdate(rule("object.metadata.labels.team == 'a'"), workload(), SUBJECT)).toBe(true);
});

test.each([
  ['Deployment', "object.spec.replicas <= 5 && object.spec.strategy.type == 'RollingUpdate'"],
  ['Deployment', '!has(object.spec.template.spec.hostNetwork) && !has(object.spec.template.spec.volumes)'],
  ['Deployment', "object.spec.template.spec.containers.all(c, c.resources.requests.cpu == '500m')"],
  ['Pod', "object.spec.serviceAccountName == 'default' && object.spec.terminationGracePeriodSeconds <= 60"],
  ['Pod', "object.spec.containers.all(c, c.imagePullPolicy == 'Always')"],
])('a %s in a file is read as the API server would store it: %s', (kind, expression) => {
  const containers = [{ name: 'app', image: 'example.test:5000/app', resources: { requests: { cpu: 0.5 } } }];
  const written = workload({ spec: { hostNetwork: false, volumes: [], containers } });
  expect(outcome(rule(expression, { kinds: [kind] }), written)).toBe('pass');
});

describe('messageExpression', () => {
  const OURS = "object.spec.containers.all(c, c.image.startsWith('ours.test/'))";
  const naming = (messageExpression) => rule(OURS, { kinds: ['Pod'], messageExpression });
  const NAMING = naming(
    "'foreign image ' + object.spec.containers.filter(c, !c.image.startsWith('ours.test/'))[0].image + '.'",
  );
  const running = (image, replicas = 2) =>
    workload({ replicas, spec: { containers: [{ name: 'app', image }] } });

  test('gives the message', () =>
    expect(outcome(NAMING, running('a.test/x'))).toBe('spec.template: foreign image a.test/x.'));

  test('makes a changed message a new fault, and keeps an unchanged one old', () => {
    expect(admitsUpdate(NAMING, running('a.test/x'), running('b.test/y'))).toBe(false);
    expect(admitsUpdate(NAMING, running('a.test/x'), running('a.test/x', 5))).toBe(true);
    expect(admitsUpdate(naming(undefined), running('a.test/x'), running('b.test/y'))).toBe(true);
  });

  test.each([
    ["''", /^spec.template: no\.$/],
    ['object.spec.nothing', /no \(messageExpression failed: .*nothing/],
    ['object.spec', /no \(messageExpression failed: it gave no string/],
    ['namespaceObject.metadata.name', /no \(messageExpression failed/],
  ])('%s still denies, with the plain message', (expression, message) =>
    expect(outcome(naming(expression), running('a.test/x'))).toMatch(message),
  );

  test('that cannot give a string is refused', () =>
    expect(problemsOf(naming('1 + 1'))).toEqual([
      expect.stringContaining('cel.messageExpression: gives int, not string'),
    ]));
});
