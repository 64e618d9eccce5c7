import { UNKNOWN } from '../engine/facts.js';
import { defineRule, type KindRef, ParamError, type Request, type Violation } from '../engine/rule.js';
import { choice, list, object, text } from '../engine/schema.js';
import type { KubeObject } from '../model/kubernetes.js';
import { groupOf } from '../model/objects.js';
import { quote } from '../model/wording.js';
import { compileCel, describeCelError, type Program } from './cel/program.js';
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
      'Gives what a violation says, as a string. On an update, a changed message is a new fault. `message` is used if it fails.',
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
  program: Program;
  message: string;
  messageProgram?: Program;
  path: string;
  operations: readonly Request['operation'][];
}

export const cel = defineRule({
  schema,

  prepare({ kinds, expression, message, path = '', operations = OPERATIONS }): Params {
    const shown = message?.trim().replace(/\.$/, '') ?? `fails ${quote(expression.trim())}`;
    try {
      return {
        kinds: kinds.map(parseKind),
        program: compileCel(expression),
        message: shown,
        path,
        operations,
      };
    } catch (error) {
      throw new ParamError('expression', `${describeCelError(error)}.`);
    }
  },

  kinds: ({ kinds }) => kinds,

  checkObject(subject, { program, message, path, operations }, { request, facts }): Violation[] {
    if (!operations.includes(request.operation)) return [];
    const { namespace } = subject.metadata;
    const namespaceObject =
      namespace && program.reads.has('namespaceObject') ? facts.get('Namespace', namespace) : undefined;
    if (namespaceObject === UNKNOWN)
      return [
        { path, message: `reads namespace ${quote(namespace ?? '')}, which was not found`, unknown: true },
      ];
    const values = { object: subject, oldObject: request.oldObject, namespaceObject };
    try {
      const holds = program.evaluate((name) =>
        name === 'request' ? attributesOf(request, subject) : values[name] && storedForm(values[name]),
      );
      return holds ? [] : [{ path, message }];
    } catch (error) {
      // The old side of an update has no oldObject. Failing for that excuses no transition.
      const key = program.reads.has('oldObject') ? 'error' : undefined;
      return [{ path, key, message: `${message} (the expression failed: ${describeCelError(error)})` }];
    }
  },
});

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
