// The process behind the Python package. Requests come on standard input, as a line of JSON each, and are answered on
// standard output. A line there that begins with MARK is a message, and bytes follow it if it says so. Any other was
// printed by a user's code.
import { rmSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { CommanderError } from "commander";
import type { Progress } from "../../core/control.ts";
import { StemkitError } from "../../core/errors.ts";
import { write } from "../cli/terminal.ts";
import { REQUESTS, release } from "./requests.ts";

/** ASCII's record separator. */
const MARK = "\x1e";
/** Shorter work shows no bar. */
const QUIET_MS = 500;
const PROGRESS_MS = 100;
/** How long work may take to clear away what it began, once Python has gone. */
const CLEARING_MS = 3000;

const running = new Map<number, { controller: AbortController; done: Promise<void> }>();

/** Python takes slots in the order in which they were handed over. */
const awaitingPython: (() => void)[] = [];

function tell(message: object): void {
  write(1, `${MARK}${JSON.stringify(message)}\n`);
}

function failureOf(error: unknown): object {
  if (error instanceof StemkitError) return { code: error.code, message: error.message, file: error.file };
  if (error instanceof CommanderError)
    return { code: "invalid-option", message: error.message.replace(/^error: /, "") };
  return { message: Object(error).stack ?? String(error) };
}

async function answer(request: { id: number; ask: string }, signal: AbortSignal): Promise<void> {
  const { id } = request;
  const warnings: string[] = [];
  let nextShown = performance.now() + QUIET_MS;
  function onProgress({ stage, fraction, note }: Progress): void {
    if (performance.now() < nextShown) return;
    nextShown = performance.now() + PROGRESS_MS;
    tell({ id, progress: { stage, fraction, note } });
  }
  function send(bytes: Uint8Array): void {
    tell({ id, bytes: bytes.length });
    write(1, bytes);
  }
  function handOver(slot: number, bytes: number): Promise<void> {
    tell({ id, bytes, slot });
    return new Promise((taken) => awaitingPython.push(taken));
  }
  try {
    const call = { id, signal, onProgress, send, handOver, warn: (warning: string) => void warnings.push(warning) };
    const value = await REQUESTS[request.ask](request as never, call);
    tell({ id, value, warnings });
  } catch (error) {
    tell({ id, error: failureOf(error), warnings });
  }
}

/** Ends when its input does, however Python ended, and then removes Python's temporary folder. */
export async function bridge(scratch?: string): Promise<void> {
  for await (const line of createInterface({ input: process.stdin })) {
    const request = JSON.parse(line);
    if (request.taken) awaitingPython.shift()?.();
    else if (request.release !== undefined) {
      const work = running.get(request.release);
      work?.controller.abort();
      Promise.resolve(work?.done).then(() => release(request.release));
    } else {
      const controller = new AbortController();
      const done = answer(request, controller.signal).finally(() => running.delete(request.id));
      running.set(request.id, { controller, done });
    }
  }
  for (const { controller } of running.values()) controller.abort();
  await Promise.race([Promise.all([...running.values()].map(({ done }) => done)), sleep(CLEARING_MS)]);
  if (scratch) rmSync(scratch, { recursive: true, force: true });
}
