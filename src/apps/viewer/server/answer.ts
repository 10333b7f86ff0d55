// An answer of the server's, kept with the request that made it, so that it is never taken for another's.

import { redraw } from "../store.ts";
import { refusedOf } from "./client.ts";
import type { Refused } from "./protocol.ts";

export interface Ask<Value> {
  /** What it is of. An answer of another subject is dropped, and one to another request is only out of date. */
  readonly subject: string;
  /** Absent while none can be made. */
  readonly request?: string;
  /** Absent if the request is not to be sent yet. */
  readonly fetch?: (signal: AbortSignal) => Promise<Value>;
  /** It is stopped when another request is sent, and stops the one before. Otherwise the last one asked for waits. */
  readonly isLong?: boolean;
}

const failed = new Set<Answer<unknown>>();

/** Sends again the requests that failed. */
export function retry(matches: (failure: Refused) => boolean = () => true): void {
  for (const answer of failed) if (answer.failure && matches(answer.failure)) answer.forgetFailure();
}

export class Answer<Value> {
  #wanted: Ask<Value> = { subject: "" };
  #running: { readonly ask: Ask<Value>; readonly stop: AbortController } | undefined;
  #answered: { readonly request?: string; readonly value: Value } | undefined;
  #failure: Refused | undefined;

  /** To the request that is wanted now. */
  get current(): Value | undefined {
    const { request } = this.#wanted;
    return request !== undefined && this.#answered?.request === request ? this.#answered.value : undefined;
  }

  /** To any request on this subject. */
  get last(): Value | undefined {
    return this.#answered?.value;
  }

  /** Of the request that is wanted now. */
  get failure(): Refused | undefined {
    return this.#failure;
  }

  get isPending(): boolean {
    return this.#running !== undefined;
  }

  /** Call it at every drawing: it acts only on a change. */
  want(ask: Ask<Value>): this {
    const before = this.#wanted;
    this.#wanted = ask;
    if (ask.subject !== before.subject) {
      this.#stop();
      this.#answered = undefined;
    }
    if (ask.subject !== before.subject || ask.request !== before.request) this.#setFailure(undefined);
    if (!ask.fetch || ask.request === undefined || this.#failure || this.current !== undefined) return this;
    const running = this.#running?.ask;
    if (running && running.request !== ask.request && (running.isLong || ask.isLong)) this.#stop();
    if (!this.#running) this.#send(ask, ask.fetch);
    return this;
  }

  #stop(): void {
    this.#running?.stop.abort();
    this.#running = undefined;
  }

  #setFailure(failure: Refused | undefined): void {
    this.#failure = failure;
    if (failure) failed.add(this);
    else failed.delete(this);
  }

  async #send(ask: Ask<Value>, fetch: NonNullable<Ask<Value>["fetch"]>): Promise<void> {
    const stop = new AbortController();
    this.#running = { ask, stop };
    try {
      const value = await fetch(stop.signal);
      if (!stop.signal.aborted) this.#answered = { request: ask.request, value };
    } catch (error) {
      if (!stop.signal.aborted && ask.request === this.#wanted.request) this.#setFailure(refusedOf(error));
    }
    if (stop.signal.aborted) return;
    this.#running = undefined;
    redraw();
  }

  forgetFailure(): void {
    this.#setFailure(undefined);
    redraw();
  }

  /** The server no longer has what the answer refers to. Without a `failure`, it is asked for again at once. */
  withdraw(failure?: Refused): void {
    this.#answered = undefined;
    this.#setFailure(failure);
    redraw();
  }
}
