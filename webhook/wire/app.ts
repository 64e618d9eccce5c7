import { IncomingMessage, ServerResponse } from 'node:http';
import type { Logger } from '../../kube/index.js';
import type { WebhookMetrics } from '../metrics.js';
import { BadRequest, readBody } from './read-body.js';
import {
  parseReview,
  type ReviewRequest,
  type ReviewResponse,
  serializeReview,
  type WebhookType,
} from './review.js';
import express, { type Express, type Request, type Response } from 'express';

/** Answers at once, unless it has to ask the API server first. */
export type Reviewer = (request: ReviewRequest) => ReviewResponse | Promise<ReviewResponse>;

export interface AppOptions extends Record<WebhookType, Reviewer> {
  logger: Logger;
  metrics: WebhookMetrics;
}

/** The express app: an AdmissionReview in, an AdmissionReview out. */
export class AdmissionApp {
  readonly handle: Express = express().disable('x-powered-by').disable('etag');
  readonly messageClasses = bornWithPrototypesOf(this.handle);
  private isClosing = false;

  constructor(private readonly options: AppOptions) {
    for (const webhook of ['validate', 'mutate'] as const) {
      this.handle.post(`/${webhook}`, (request, response) => this.receive(webhook, request, response));
    }
    this.handle.all(['/validate', '/mutate'], (_request, response) => {
      response.status(405).set('allow', 'POST').type('text').send('use POST\n');
    });
    this.handle.use((_request, response) => void response.status(404).type('text').send('not found\n'));
  }

  closeAfterEachAnswer(): void {
    this.isClosing = true;
  }

  private receive(webhook: WebhookType, request: Request, response: Response): void {
    readBody(request, (body) => {
      try {
        if (body instanceof BadRequest) throw body;
        this.review(webhook, body, response);
      } catch (error) {
        this.fail(error, response);
      }
    });
  }

  private review(webhook: WebhookType, body: Buffer, response: Response): void {
    const startedAt = performance.now();
    const review = parseReview(body);
    const answer = (verdict: ReviewResponse): void => {
      const text = serializeReview(review.uid, verdict);
      this.writeHead(response, 200, 'application/json', text).end(text);
      this.options.metrics.countAdmission(webhook, review, verdict, performance.now() - startedAt);
    };
    const verdict = this.options[webhook](review);
    if (verdict instanceof Promise)
      verdict.then(answer).catch((error: unknown) => this.fail(error, response));
    else answer(verdict);
  }

  private fail(err: unknown, response: Response): void {
    if (err instanceof BadRequest) return this.refuse(err.code, err.message, response);
    this.options.logger.error({ err }, 'cannot answer an admission');
    if (!response.headersSent) this.refuse(500, 'internal error', response);
  }

  /** Ends only once the body is in: a sender that is cut off while writing never reads the reason. */
  private refuse(code: number, reason: string, response: Response): void {
    this.options.metrics.countRejectedBody(code);
    const text = `${reason}\n`;
    this.writeHead(response, code, 'text/plain; charset=utf-8', text).write(text);
    if (response.req.complete) response.end();
    else response.req.on('end', () => response.end()).resume();
  }

  private writeHead(response: Response, code: number, type: string, body: string): Response {
    if (this.isClosing) response.shouldKeepAlive = false;
    return response.writeHead(code, ['content-type', type, 'content-length', Buffer.byteLength(body)]);
  }
}

interface MessageClasses {
  IncomingMessage: typeof IncomingMessage;
  ServerResponse: typeof ServerResponse<IncomingMessage>;
}

/**
 * Express swaps the prototype of every request and response, which undoes V8's optimisations and more
 * than doubles the cost of a call. Messages that are made with those prototypes need no swap.
 */
function bornWithPrototypesOf(app: Express): MessageClasses {
  class AppRequest extends IncomingMessage {}
  class AppResponse extends ServerResponse {}
  app.request = Object.setPrototypeOf(AppRequest.prototype, app.request) as Request;
  app.response = Object.setPrototypeOf(AppResponse.prototype, app.response) as Response;
  return { IncomingMessage: AppRequest, ServerResponse: AppResponse };
}
