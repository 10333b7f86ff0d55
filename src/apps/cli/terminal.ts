// Everything that the command prints, and how it stops.
import { writeSync } from "node:fs";
import { lastChance, type Progress } from "../../core/control.ts";
import { printable } from "../../core/text.ts";
import { toJson } from "../../output/bundle/format.ts";

/** A program that runs commands in this process, one at a time, and stands in for their terminal. */
export interface Host {
  readonly signal: AbortSignal;
  print(text: string): void;
  printError(text: string): void;
  onProgress(progress: Progress): void;
}

let host: Host | undefined;

export function hostCommands(by: Host | undefined): void {
  host = by;
}

/** At a terminal there is none, since Ctrl-C ends the process. */
export const hostSignal = (): AbortSignal | undefined => host?.signal;

/** Written at once and in full, so that exiting cannot cut it short. */
export function write(descriptor: number, contents: string | Uint8Array): void {
  const bytes = typeof contents === "string" ? Buffer.from(contents) : contents;
  for (let at = 0; at < bytes.length; ) {
    try {
      at += writeSync(descriptor, bytes, at);
    } catch (error) {
      // A full pipe will drain; a closed one wants no more.
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") return;
    }
  }
}

export function print(text: string): void {
  if (host) host.print(text);
  else write(1, `${printable(text)}\n`);
}

/** For a program, or else for people. */
export function printOutcome(asJson: boolean | undefined, outcome: unknown, text: string): void {
  print(asJson ? toJson(outcome).trimEnd() : text);
}

export function printError(text: string): void {
  if (host) host.printError(printable(text));
  else write(2, `${printable(text)}\n`);
}

export function table(rows: readonly (readonly [string, string])[]): string {
  const width = Math.max(...rows.map(([label]) => label.length));
  return rows.map(([label, value]) => `  ${label.padEnd(width)}  ${value}`).join("\n");
}

const BAR_WIDTH = 24;

/** A bar on stderr once work has run for a moment; in a log, a line every ten seconds. */
export class ProgressBar {
  readonly #began = performance.now();
  #shownAt = this.#began;
  #drawn = false;

  readonly show = ({ stage, fraction, note }: Progress): void => {
    const now = performance.now();
    host?.onProgress({ stage, fraction, note });
    if (host || now - this.#began < 500 || now - this.#shownAt < (process.stderr.isTTY ? 100 : 10_000)) return;
    this.#shownAt = now;
    const percent = `${Math.floor(100 * fraction)}%${note ? `, ${printable(note)}` : ""}`;
    this.#drawn = Boolean(process.stderr.isTTY);
    const bar = "█".repeat(Math.round(BAR_WIDTH * fraction)).padEnd(BAR_WIDTH, "░");
    write(2, this.#drawn ? `\r\x1b[K${stage} ${bar} ${percent} ` : `${stage}: ${percent}\n`);
  };

  [Symbol.dispose](): void {
    if (this.#drawn) write(2, "\r\x1b[K");
    this.#drawn = false;
  }
}

export class Interrupted extends Error {
  readonly exitCode: number;

  constructor(exitCode: number) {
    super("interrupted");
    this.exitCode = exitCode;
  }
}

/** With their exit codes. Windows has no SIGTERM, but Ctrl-Break, and SIGHUP for a window that is being closed. */
const STOPPING_SIGNALS =
  process.platform === "win32" ? { SIGINT: 130, SIGBREAK: 149, SIGHUP: 129 } : { SIGINT: 130, SIGTERM: 143 };

/** Ctrl-C and SIGTERM abort the signal, and the work decides how it ends. A second one does not wait. */
export async function untilStopped<Value>(work: (signal: AbortSignal) => Promise<Value>): Promise<Value> {
  if (host) return await work(host.signal);
  const controller = new AbortController();
  const handlers = Object.entries(STOPPING_SIGNALS).map(
    ([name, code]) =>
      [name, () => (controller.signal.aborted ? process.exit(code) : controller.abort(new Interrupted(code)))] as const,
  );
  for (const [name, handler] of handlers) process.on(name, handler);
  try {
    return await work(controller.signal);
  } finally {
    for (const [name, handler] of handlers) process.off(name, handler);
  }
}

/**
 * Ctrl-C normally ends the process on the spot. While output is being written, it aborts the signal instead, so that
 * the writer can clear away what it began. However the work then ends, the command ends as interrupted.
 */
export function whileWriting<Value>(work: (signal: AbortSignal) => Promise<Value>): Promise<Value> {
  return untilStopped((signal) => work(signal).finally(() => lastChance(signal)));
}

/** `whileWriting`, under a bar that is gone when the work ends. */
export async function writingWithBar<Value>(
  work: (watching: { signal: AbortSignal; onProgress: ProgressBar["show"] }) => Promise<Value>,
): Promise<Value> {
  using progress = new ProgressBar();
  return await whileWriting((signal) => work({ signal, onProgress: progress.show }));
}
