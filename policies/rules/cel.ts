import { UNKNOWN } from '../engine/facts.js';
import { defineRule, type KindRef, ParamError, type Request, type Violation } from '../engine/rule.js';
import { choice, list, object, text } from '../engine/schema.js';
import type { KubeObject } from '../model/kubernetes.js';
import { groupOf, isRecord, valueAt } from '../model/objects.js';
import { quote } from '../model/wording.js';
import { OutOfSteps } from './cel/meter.js';
import { compileCel, describeCelError, type Program, type Variable } from './cel/program.js';
import { storedForm } from './cel/stored-form.js';

const OPERATIONS = ['CREATE', 'UPDATE'] as const;

const schema = object('Your own rule, in the Common Expression Language.', {
  required: {
    kinds: list(
      'The kinds to judge. A rule on `Pod` also judges pod templates, as the pods that they will make.',
      text('A kind, alone or with its group: `Deployment`, `Rollout.argoproj.io`.', {
        pattern: '^[A-Z][A-Za-z0-9]*(\\.[a-z0-9][-a-z0-9.]*)?$',
      }),
      { minItems: 1 },
    ),
    expression: text('Must be true. An error in evaluating it is a violation too.', { maxLength: 16_384 }),
  },
  optional: {
    message: text('What a violation says. The expression if omitted.'),
    messageExpression: text(
      'Gives what a violation says, as a string. On an update, a changed message is a new fault, so build it from `object` alone. `message` is used if it fails.',
      { maxLength: 16_384 },
    ),
    path: text('The field that a violation points to, such as `metadata.labels`.'),
    operations: list(
      'The requests to judge. `check` and the audit see every object as a CREATE.',
      choice('An operation.', OPERATIONS),
      { minItems: 1, default: OPERATIONS },
    ),
  },
});

interface Params {
  kinds: KindRef[];
  program: Program<boolean>;
  message: string;
  messageProgram?: Program<string>;
  path: string;
  operations: readonly Request['operation'][];
}

export const cel = defineRule({
  schema,

  prepare({ kinds, expression, message, messageExpression, path = '', operations = OPERATIONS }): Params {
    return {
      kinds: kinds.map(parseKind),
      program: compiled('expression', () => compileCel(expression, 'bool')),
      message: message === undefined ? `fails ${quote(expression.trim())}` : asClause(message),
      messageProgram: messageExpression
        ? compiled('messageExpression', () => compileCel(messageExpression, 'string'))
        : undefined,
      path,
      operations,
    };
  },

  kinds: ({ kinds }) => kinds,

  objectReads: ({ program, messageProgram }) => [
    ...program.objectReads,
    ...(messageProgram?.objectReads ?? []),
  ],

  checkObject(subject, params, { request, facts }): Violation[] {
    const { program, message, path, operations } = params;
    if (!operations.includes(request.operation)) return [];
    const { namespace } = subject.metadata;
    const readsNamespace =
      program.reads.has('namespaceObject') || params.messageProgram?.reads.has('namespaceObject');
    const found = namespace && readsNamespace ? facts.get('Namespace', namespace) : undefined;
    if (found === UNKNOWN && program.reads.has('namespaceObject'))
      return [
        { path, message: `reads namespace ${quote(namespace ?? '')}, which was not found`, unknown: true },
      ];
    const namespaceObject = found === UNKNOWN ? undefined : found;
    const values = { object: subject, oldObject: request.oldObject, namespaceObject };
    const valueOf = (name: Variable): object | undefined =>
      name === 'request' ? attributesOf(request, subject) : values[name] && storedForm(values[name]);
    try {
      return program.evaluate(valueOf) ? [] : [{ path, ...describe(params, valueOf) }];
    } catch (error) {
      // The old side of an update has no oldObject. Failing for that excuses no transition.
      const errorKey = program.reads.has('oldObject') ? 'error' : undefined;
      const key = error instanceof OutOfSteps ? unjudgedKey(subject) : errorKey;
      return [{ path, key, message: `${message} (the expression failed: ${describeCelError(error)})` }];
    }
  },
});

/** Running out of steps may hide any fault, so it is an old one only while the spec stays, apart from its replicas. */
function unjudgedKey(subject: KubeObject): string {
  const spec = valueAt(subject, 'spec');
  return `unjudged ${JSON.stringify(isRecord(spec) ? { ...spec, replicas: undefined } : spec)}`;
}

function compiled<Result>(field: string, compile: () => Program<Result>): Program<Result> {
  try {
    return compile();
  } catch (error) {
    throw new ParamError(field, `${describeCelError(error)}.`);
  }
}

function asClause(sentence: string): string {
  return sentence.trim().replace(/\.$/, '');
}

/** The message is the fault's identity, so that an update which changes it is a new fault. */
function describe(
  { message, messageProgram }: Params,
  valueOf: (name: Variable) => object | undefined,
): Pick<Violation, 'message' | 'key'> {
  try {
    const computed = asClause(messageProgram?.evaluate(valueOf) ?? '');
    return computed ? { message: computed, key: `message ${computed}` } : { message };
  } catch (error) {
    return { message: `${message} (messageExpression failed: ${describeCelError(error)})` };
  }
}

function parseKind(written: string): KindRef {
  const [kind = '', ...group] = written.split('.');
  return group.length > 0 ? { kind, group: group.join('.') } : { kind };
}

/** The fields of Kubernetes' AdmissionRequest that are known in every setting. */
function attributesOf(
  { operation, subResource = '', userInfo, dryRun = false }: Request,
  subject: KubeObject,
): object {
  const { name = '', namespace = '' } = subject.metadata;
  const kind = {
    group: groupOf(subject),
    version: subject.apiVersion?.split('/').at(-1),
    kind: subject.kind,
  };
  const user = { ...userInfo, username: userInfo?.username ?? '', groups: userInfo?.groups ?? [] };
  return { operation, kind, name, namespace, subResource, userInfo: user, dryRun };
}
