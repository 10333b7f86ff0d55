// The arrays that a request can name in its options: those of jobs, and those that were uploaded. None is a path.
import type { Hono } from "hono";
import { decodeNpy } from "../../../core/npy.ts";
import { arrayOfResult, type FindArray, type FoundArray } from "../../../dataset/named-arrays.ts";
import { sha256 } from "../../../dataset/provenance.ts";
import type { Waiting } from "../memory.ts";
import { badRequest, Refusal } from "../refusal.ts";
import { contentLength } from "../requests.ts";
import { resultOfJob, type Service, waitingOf } from "./answers.ts";

export const ARRAYS_PATH = "/arrays";
/** A float64 image of 2048 × 2048, with its header. */
const MOST_ARRAY_BYTES = 33 * 2 ** 20;
/** As it arrives, joined, and aligned. */
const COPIES_OF_BODY = 3;

export function arraysOf(service: Service, waiting: Waiting): FindArray {
  return async (name) => {
    const [, job, array] = /^jobs\/([\w-]+)\/(\w+)$/.exec(name) ?? [];
    if (job) {
      using kept = await resultOfJob(job, service, waiting);
      return arrayOfResult(kept.value.result, array, "the job");
    }
    if (!/^arrays\/\w+$/.test(name))
      throw badRequest("An array is named as jobs/ID/ARRAY, or as arrays/ID once uploaded.");
    using uploaded = await service.memory.holdIfReady<FoundArray>(name, waiting);
    if (uploaded) return uploaded.value;
    throw new Refusal(410, "evicted", "That array is not here, or has made way for other work. Upload it again.");
  };
}

export function addUploads(api: Hono, { memory }: Service): void {
  api.post(ARRAYS_PATH, async (c) => {
    const bytes = contentLength(c.req, "An array", MOST_ARRAY_BYTES);
    using _room = memory.reserve(COPIES_OF_BODY * bytes, "This array");
    const body = Buffer.from(await c.req.arrayBuffer());
    const name = `arrays/${sha256(body)}`;
    const value = decodeNpy(body, "the body");
    const made = { value, bytes: Math.max(bytes, value.data.byteLength) };
    using _held = await memory.hold(name, "This array", async () => made, waitingOf(c));
    return c.json({ name, dtype: value.dtype, shape: value.shape }, 201);
  });
}
