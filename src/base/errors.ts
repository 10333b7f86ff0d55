/** What went wrong, for programs. The message is for people and may be reworded. */
export type ErrorCode =
  | "invalid-option"
  | "not-found"
  | "unreadable"
  | "unsupported"
  | "incomplete"
  | "corrupt"
  | "ambiguous"
  | "missing-calibration"
  | "no-signal"
  | "limit"
  | "lossy"
  | "backend-unavailable"
  | "output";

/** Every expected failure. Its message names the file, the cause and the next step. */
export class StemkitError extends Error {
  override readonly name = "StemkitError";
  readonly code: ErrorCode;
  readonly file: string | undefined;
  /** The cause alone, and what to do about it. */
  readonly reason: string;
  readonly nextStep: string | undefined;
  /** If a memory budget was too small: about what it would have to be. */
  readonly neededBytes: number | undefined;

  constructor(
    code: ErrorCode,
    reason: string,
    details: { file?: string; nextStep?: string; cause?: unknown; neededBytes?: number } = {},
  ) {
    const { file, nextStep, cause } = details;
    super(`${file ? `${file}: ` : ""}${reason}.${nextStep ? ` ${nextStep}.` : ""}`, { cause });
    this.code = code;
    this.file = file;
    this.reason = reason;
    this.nextStep = nextStep;
    this.neededBytes = details.neededBytes;
  }
}

export function invalidOption(reason: string): StemkitError {
  return new StemkitError("invalid-option", reason);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

const SYSTEM_CAUSES: Record<string, string> = {
  ENOENT: "there is no such file or folder",
  ENOTDIR: "part of the path is not a folder",
  EISDIR: "it is a folder",
  EACCES: "permission is denied",
  EPERM: "permission is denied",
  EROFS: "the disk is read-only",
  ENOSPC: "the disk is full",
  EDQUOT: "the disk quota is used up",
  EFBIG: "the file would be larger than this disk allows",
};

export function systemCodeOf(error: unknown): string | undefined {
  return error instanceof Error && "errno" in error ? (error as NodeJS.ErrnoException).code : undefined;
}

function systemCause(error: unknown): string {
  return SYSTEM_CAUSES[systemCodeOf(error) ?? ""] ?? messageOf(error);
}

export function readFailure(file: string, cause: unknown): StemkitError {
  const missing = systemCodeOf(cause) === "ENOENT";
  const nextStep = missing ? "Check the path" : "Check the path and its permissions";
  return new StemkitError(missing ? "not-found" : "unreadable", systemCause(cause), { file, nextStep, cause });
}

/** Turns the system's errors into ours, and lets every other error through. */
export function writeFailure(file: string, cause: unknown): unknown {
  if (!systemCodeOf(cause)) return cause;
  const nextStep = "Make room there, or write somewhere else";
  return new StemkitError("output", `cannot write: ${systemCause(cause)}`, { file, nextStep, cause });
}
