// What a bundle's JSON must hold. Loaded only to reopen one: zod would slow every start.
import * as z from "zod/mini";
import { missingPart } from "./check-result.ts";

const pair = z.tuple([z.number(), z.number()]);
const region = z.object({ rows: pair, cols: pair });
const hash = z.string().check(z.regex(/^[0-9a-f]{64}$/));
const numbers = z.record(z.string(), z.nullable(z.number()));
const sourced = <Value extends z.ZodMiniType>(value: Value): z.ZodMiniType =>
  z.optional(z.object({ value, origin: z.string() }));

const manifest = z.looseObject({
  operation: z.string(),
  revision: z.optional(z.number()),
  key: z.optional(hash),
  source: z.looseObject({
    name: z.string(),
    scanShape: pair,
    detectorShape: pair,
    dtype: z.string(),
    stored: z.looseObject({ scanShape: pair, detectorShape: pair }),
    region,
    detectorRegion: region,
    badPixels: z.looseObject({ policy: z.string() }),
    files: z.array(z.looseObject({ path: z.string(), bytes: z.number() })),
  }),
  parameters: z.looseObject({
    calibration: z.looseObject({
      voltageKv: sourced(z.number()),
      semiangleMrad: sourced(z.number()),
      stepAngstrom: sourced(pair),
    }),
  }),
  backend: z.looseObject({ name: z.string(), device: z.string() }),
  results: z.looseObject({}),
  warnings: z.array(z.string()),
  // Names become paths, so they may not lead out of the bundle.
  arrays: z.record(
    z.string().check(z.regex(/^\w+$/)),
    z.object({ dtype: z.string(), shape: z.array(z.number()), sha256: hash }),
  ),
  files: z.record(z.string().check(z.regex(/^(\w+\/)?\w+\.\w+$/)), z.object({ bytes: z.number(), sha256: hash })),
});

const bundle = z.object({ manifest, metrics: numbers, timing: z.object({ wallMs: z.number(), stages: numbers }) });

export type BundleRecords = z.infer<typeof bundle>;

/** The records, or where the first fault lies. */
export function checkRecords(records: unknown): BundleRecords | string {
  const parsed = bundle.safeParse(records);
  if (!parsed.success) return parsed.error.issues[0].path.join(".");
  const { operation, results, arrays } = parsed.data.manifest;
  const missing = missingPart(operation, results, arrays);
  return missing ? `manifest.${missing}` : (records as BundleRecords);
}
