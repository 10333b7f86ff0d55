// Keeps other accounts out: anyone on the machine can connect to a port on loopback.
import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { fchmodSync, fstatSync } from "node:fs";
import type { MiddlewareHandler } from "hono";
import { invalidOption, StemkitError } from "../../core/errors.ts";
import { Refusal } from "./refusal.ts";

/** A chosen one comes from the environment, as other accounts can read a command line. */
export function newToken(): string {
  const token = process.env.STEMKIT_TOKEN || randomBytes(24).toString("hex");
  if (/^[\w-]{16,256}$/.test(token)) return token;
  throw invalidOption("STEMKIT_TOKEN must be 16 to 256 letters, digits, - or _");
}

const STANDARD_OUTPUT = 1;
const OTHERS_READ = 0o044;

/** The link is about to be printed, and a log that a shell or Slurm made is usually open to every account. */
export function keepOutputPrivate(): void {
  if (process.platform === "win32") return;
  const output = fstatSync(STANDARD_OUTPUT);
  if (!output.isFile() || !(output.mode & OTHERS_READ)) return;
  try {
    fchmodSync(STANDARD_OUTPUT, output.mode & 0o700);
  } catch (cause) {
    throw new StemkitError("output", "the link with the token would go to a file that other accounts can read", {
      nextStep: "Send the output to a file of your own",
      cause,
    });
  }
}

const NEEDS_TOKEN =
  "This server needs its token. Open the link that it printed last, or have a program send `Authorization: Bearer TOKEN`.";

const hashOf = (text: string): Buffer => createHash("sha256").update(text).digest();

/**
 * There is no cookie, since a browser sends a host's cookies to all its ports, whoever listens there. So the page sends
 * the token itself, and its own code, which holds no data, `isPublic`.
 */
export function tokenOnly(token: string, isPublic: (path: string) => boolean): MiddlewareHandler {
  const isRight = (offered: string | undefined): boolean =>
    offered !== undefined && timingSafeEqual(hashOf(offered), hashOf(token));
  return async ({ req, text }, next) => {
    const inLink = req.query("token");
    const inHeader = /^(?:Bearer|token) +(\S+)$/i.exec(req.header("authorization") ?? "")?.[1];
    if ([inLink, inHeader].some(isRight)) return next();
    if (!isPublic(req.path)) throw new Refusal(401, "unauthorized", NEEDS_TOKEN);
    // An old link is refused, or the page would keep its token in place of the right one.
    return inLink === undefined ? next() : text(NEEDS_TOKEN, 401);
  };
}
