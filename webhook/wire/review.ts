import { shorten } from '../../policies/engine/messages.js';
import { isRecord } from '../../policies/model/objects.js';
import { parseJson } from './json.js';
import { BadRequest } from './read-body.js';

export type JsonObject = Record<string, unknown>;

export type WebhookType = 'validate' | 'mutate';

/** The `request` of an `admission.k8s.io/v1` AdmissionReview. */
export interface ReviewRequest {
  uid: string;
  operation: 'CREATE' | 'UPDATE' | 'DELETE' | 'CONNECT';
  kind: { group?: string; version?: string; kind: string };
  resource?: { group?: string; version?: string; resource?: string };
  subResource?: string;
  name?: string;
  namespace?: string;
  userInfo?: { username?: string; groups?: string[] };
  object?: JsonObject | null;
  oldObject?: JsonObject | null;
  dryRun?: boolean;
  options?: { fieldManager?: string } | null;
}

/** Its `response`, less the `uid`. */
export interface ReviewResponse {
  allowed: boolean;
  status?: { code: number; reason: string; message: string };
  warnings?: string[];
  auditAnnotations?: Record<string, string>;
  patchType?: 'JSONPatch';
  /** Base64. */
  patch?: string;
}

const API_VERSION = 'admission.k8s.io/v1';
const OPERATIONS: unknown[] = ['CREATE', 'UPDATE', 'DELETE', 'CONNECT'];

export const ALLOWED: ReviewResponse = Object.freeze({ allowed: true });

/** Checks the envelope. The objects inside can have any shape: a mutator sees them before their schema does. */
export function parseReview(body: Buffer): ReviewRequest {
  const review = parseJson(body);
  if (!isRecord(review) || review.kind !== 'AdmissionReview' || review.apiVersion !== API_VERSION) {
    throw new BadRequest(`the body is not an ${API_VERSION} AdmissionReview`);
  }
  const { request } = review;
  if (!isRecord(request)) throw new BadRequest('request: must be an object');
  const problem = problemWith(request);
  if (problem) throw new BadRequest(`request.${problem}`);
  return request as unknown as ReviewRequest;
}

export function serializeReview(uid: string, response: ReviewResponse): string {
  const fields = response === ALLOWED ? '"allowed":true}' : JSON.stringify(capped(response)).slice(1);
  return `{"apiVersion":"${API_VERSION}","kind":"AdmissionReview","response":{"uid":${JSON.stringify(uid)},${fields}}`;
}

const MAX_MESSAGE_LENGTH = 32_000;

/** The denial of a rule is shorter already. This is for all others, such as that of an invalid policy. */
function capped(response: ReviewResponse): ReviewResponse {
  const { status } = response;
  if (!status || status.message.length <= MAX_MESSAGE_LENGTH) return response;
  const kept = shorten(status.message, MAX_MESSAGE_LENGTH);
  const omitted = status.message.split('\n').length - kept.split('\n').length;
  const message = omitted > 0 ? `${kept}\n  and ${omitted} more. "banister check" lists them all.` : kept;
  return { ...response, status: { ...status, message } };
}

function problemWith(request: JsonObject): string | undefined {
  const { uid, operation, kind, resource, userInfo, object, oldObject } = request;
  if (typeof uid !== 'string' || uid === '') return 'uid: must be a string';
  if (!OPERATIONS.includes(operation)) return `operation: must be one of ${OPERATIONS.join(', ')}`;
  if (!isRecord(kind) || typeof kind.kind !== 'string' || !isText(kind.group) || !isText(kind.version)) {
    return 'kind: must name a group, a version and a kind';
  }
  if (resource != null && !(isRecord(resource) && isText(resource.group) && isText(resource.resource))) {
    return 'resource: must name a group and a resource';
  }
  if (!isText(request.name)) return 'name: must be a string';
  if (!isText(request.namespace)) return 'namespace: must be a string';
  if (!isText(request.subResource)) return 'subResource: must be a string';
  if (userInfo != null && !(isRecord(userInfo) && isText(userInfo.username) && isTextList(userInfo.groups))) {
    return 'userInfo: must hold a username and a list of groups';
  }
  const needsObject = operation === 'CREATE' || operation === 'UPDATE';
  if (needsObject && !isRecord(object)) return 'object: must be an object';
  return oldObject == null || isRecord(oldObject) ? undefined : 'oldObject: must be an object';
}

function isText(value: unknown): boolean {
  return value === undefined || typeof value === 'string';
}

function isTextList(value: unknown): boolean {
  return value == null || (Array.isArray(value) && value.every((item) => typeof item === 'string'));
}
