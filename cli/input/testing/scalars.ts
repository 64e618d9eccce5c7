/** Unquoted words and what kubectl makes of them. `e2e/check.test.ts` asks kubectl itself. */
export const SCALARS: [string, unknown][] = [
  ...['y', 'Y', 'yes', 'on', 'ON', 'True'].map((word): [string, unknown] => [word, true]),
  ...['n', 'NO', 'Off', 'false'].map((word): [string, unknown] => [word, false]),
  ...[
    'yEs',
    '1:30',
    '1e',
    '_1',
    '=',
    '<<',
    '1e999',
    '1.2.3',
    '100m',
    '2001-01-01',
    '2001-01-01T10:00:00Z',
  ].map((word): [string, unknown] => [word, word]),
  ['~', null],
  ['Null', null],
  ['010', 8],
  ['0o10', 8],
  ['08', 8],
  ['0x1F', 31],
  ['-0b11', -3],
  ['1_000', 1000],
  ['1e3', 1000],
  ['.5', 0.5],
  ['5.', 5],
  ['+1', 1],
  ['1.10', 1.1],
  ['!!str 5', '5'],
  ['!!int "5"', 5],
  ['!Ref five', 'five'],
  ['!!binary aGk=', 'hi'],
];

export const MERGES = `
base: &base {p: 1, q: 2}
keyAfter: {<<: *base, p: 9}
keyBefore: {p: 9, <<: *base}
several: {<<: [*base, {p: 5, z: 1}]}
twice: {<<: *base, <<: {p: 7}}
quoted: {"<<": 1}
`;
