// How the work on one request reaches Python.
import type { Progress } from "../../core/control.ts";

export interface Call {
  /** What the call makes is held under this number, until Python releases it. */
  readonly id: number;
  readonly signal: AbortSignal;
  onProgress(progress: Progress): void;
  warn(warning: string): void;
  send(bytes: Uint8Array): void;
  /** Sends the first bytes of a slot of shared memory, and resolves once Python has taken them. */
  handOver(slot: number, bytes: number): Promise<void>;
}
