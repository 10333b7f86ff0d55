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
  | "output"
  | "own-code";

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
  /** If a function of the user's failed on a frame: its row and column in the dataset. */
  readonly position: readonly [number, number] | undefined;

  constructor(
    code: ErrorCode,
    reason: string,
    details: {
      file?: string;
      nextStep?: string;
      cause?: unknown;
      neededBytes?: number;
      position?: readonly [number, number];
    } = {},
  ) {
    const { file, nextStep, cause } = details;
    super(`${file ? `${file}: ` : ""}${reason}.${nextStep ? ` ${nextStep}.` : ""}`, { cause });
    this.code = code;
    this.file = file;
    this.reason = reason;
    this.nextStep = nextStep;
    this.neededBytes = details.neededBytes;
    this.position = details.position;
  }
}

export function invalidOption(reason: string): StemkitError {
  return new StemkitError("invalid-option", reason);
}

/** For `catch`: an expected failure becomes undefined, and any other is thrown on. */
export function ignoreExpected(error: unknown): undefined {
  if (!(error instanceof StemkitError)) throw error;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** On Windows, a program that is writing or copying a file often lets nobody else read it. */
export const HELD_OPEN = "another program has it open";

const SYSTEM_CAUSES: Record<string, string> = {
  ENOENT: "there is no such file or folder",
  ENOTDIR: "part of the path is not a folder",
  EISDIR: "it is a folder",
  EACCES: "permission is denied",
  // The viewer loads this file in a browser, which has no process.
  EPERM: globalThis.process?.platform === "win32" ? `permission is denied, or ${HELD_OPEN}` : "permission is denied",
  EBUSY: HELD_OPEN,
  EROFS: "the disk is read-only",
  ENOSPC: "the disk is full",
  EDQUOT: "the disk quota is used up",
  EIO: "the disk or the network reported an input/output error",
  ESTALE: "the file server no longer has this file",
  EMFILE: "too many files are open",
  ENFILE: "too many files are open",
  ELOOP: "its symbolic links form a loop",
  EFBIG: "the file would be larger than this disk allows",
};

export function systemCodeOf(error: unknown): string | undefined {
  return error instanceof Error && "errno" in error ? (error as NodeJS.ErrnoException).code : undefined;
}

export function systemCause(error: unknown): string {
  return SYSTEM_CAUSES[systemCodeOf(error) ?? ""] ?? messageOf(error);
}

const READ_REMEDIES: Record<string, string> = {
  ENOENT: "Check the path",
  EBUSY: "Wait until that program has closed it",
  EIO: "Check the disk or the connection to it, and try again",
  ESTALE: "Check that it has not been moved, and try again",
  EMFILE: "Raise the limit with ulimit -n",
};

/** Runtimes put U+FFFD for the bytes of a name that are not UTF-8, after which the name leads nowhere. */
export function isMangled(name: string): boolean {
  return name.includes("\uFFFD");
}

export function readFailure(file: string, cause: unknown): StemkitError {
  const code = systemCodeOf(cause) ?? "";
  if (code === "ENOENT" && isMangled(file)) {
    const nextStep = "Rename it: convmv -f latin1 -t utf8 -r --notest FOLDER renames all that is in a folder";
    return new StemkitError("unreadable", "its name is not UTF-8, so it cannot be opened", { file, nextStep, cause });
  }
  const nextStep = READ_REMEDIES[code] ?? "Check the path and its permissions";
  return new StemkitError(
    code === "ENOENT" ? "not-found" : code === "EBUSY" ? "incomplete" : "unreadable",
    systemCause(cause),
    {
      file,
      nextStep,
      cause,
    },
  );
}

/** Turns the system's errors into ours, and lets every other error through. */
export function writeFailure(file: string, cause: unknown): unknown {
  if (!systemCodeOf(cause)) return cause;
  const mayBeOpen = process.platform === "win32" && /^(EBUSY|EPERM)$/.test(systemCodeOf(cause) ?? "");
  const nextStep = `${mayBeOpen ? "Close the program that shows it" : "Make room there"}, or write somewhere else`;
  return new StemkitError("output", `cannot write: ${systemCause(cause)}`, { file, nextStep, cause });
}
