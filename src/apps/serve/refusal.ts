// Every request that is not answered gets a status, a code and a sentence.
import { type ErrorCode, StemkitError } from "../../core/errors.ts";
import type { Refused } from "../viewer/server/protocol.ts";

type Details = Omit<Refused, "code" | "message"> & { readonly budgetBytes?: number };

export class Refusal extends Error {
  readonly status: number;
  readonly code: string;
  readonly details: Details;

  constructor(status: number, code: string, message: string, details: Details = {}) {
    super(message);
    this.status = status;
    this.code = code;
    this.details = details;
  }

  toJSON(): Refused {
    return { code: this.code, message: this.message, ...this.details };
  }
}

const STATUSES: Partial<Record<ErrorCode, number>> = {
  "invalid-option": 400,
  "not-found": 404,
  incomplete: 409,
  limit: 507,
};

export function refusalOf(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof StemkitError) return new Refusal(STATUSES[error.code] ?? 422, error.code, error.message);
  if (Object(error).name === "AbortError") return new Refusal(409, "cancelled", "The work was cancelled.");
  console.error(error);
  return new Refusal(500, "internal", "stemkit failed unexpectedly; its terminal has the details.");
}

export function badRequest(message: string, details?: Details): Refusal {
  return new Refusal(400, "invalid-option", message, details);
}

export function notFound(what: string): Refusal {
  return new Refusal(404, "not-found", `There is no such ${what}.`);
}

export function tooLarge(mostBytes: number): Refusal {
  return new Refusal(413, "limit", `A request's body may have at most ${mostBytes} bytes.`);
}
