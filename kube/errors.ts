/** The API server answered, with a failure. */
export class ApiError extends Error {
  override readonly name = 'ApiError';

  constructor(
    readonly code: number,
    /** The `reason` of the Status, such as `AlreadyExists`. */
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }

  static from(code: number, body: unknown): ApiError {
    if (typeof body !== 'object' || body === null) {
      return new ApiError(code, '', `the API server answered ${code}: ${String(body).slice(0, 200).trim()}`);
    }
    const { reason = '', message } = body as { reason?: string; message?: string };
    return new ApiError(code, reason, message ?? `the API server answered ${code}`);
  }
}

/** No answer came. A write may or may not have happened. */
export class ConnectionError extends Error {
  override readonly name = 'ConnectionError';
}

/** A write was refused before it was sent, because this process no longer leads. */
export class LeadershipLostError extends Error {
  override readonly name = 'LeadershipLostError';
}

function hasStatus(error: unknown, code: number): error is ApiError {
  return error instanceof ApiError && error.code === code;
}

export const isForbidden = (error: unknown): boolean => hasStatus(error, 403);
export const isNotFound = (error: unknown): boolean => hasStatus(error, 404);
/** A stale resourceVersion, a failed precondition, or a name that is taken. */
export const isConflict = (error: unknown): boolean => hasStatus(error, 409);

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
