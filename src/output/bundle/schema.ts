// What a bundle's JSON must hold. Loaded only to reopen one: zod would slow every start.
import * as z from "zod/mini";
import { analysisOf, missingPart } from "../../analyses/registry.ts";

const pair = z.tuple([z.number(), z.number()]);
const region = z.object({ rows: pair, cols: pair });
const hash = z.string().check(z.regex(/^[0-9a-f]{64}$/));
const numbers = z.record(z.string(), z.nullable(z.number()));
const sourced = <Value extends z.ZodMiniType>(value: Value): z.ZodMiniType =>
  z.optional(z.object({ value, origin: z.string() }));

const origin = z.looseObject({
  name: z.string(),
  files: z.array(z.looseObject({ path: z.string(), bytes: z.number() })),
});
const ofFrames = z.looseObject({
  scanShape: pair,
  detectorShape: pair,
  dtype: z.string(),
  stored: z.looseObject({ scanShape: pair, detectorShape: pair }),
  region,
  detectorRegion: region,
  badPixels: z.looseObject({ policy: z.string() }),
});

const manifest = z.looseObject({
  operation: z.string(),
  revision: z.optional(z.number()),
  key: z.optional(hash),
  source: origin,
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

/** Where the first fault lies in the record of a source, or of one of its inputs. */
function faultInOrigin(source: unknown, at: string): string | undefined {
  const { inputs, image } = Object(source);
  const schemas = Array.isArray(inputs) || image ? [origin] : [origin, ofFrames];
  const issue = schemas.flatMap((schema) => z.safeParse(schema, source).error?.issues ?? [])[0];
  if (issue) return [at, ...issue.path].join(".");
  return Array.from(inputs ?? [], (input, i) => faultInOrigin(input, `${at}.inputs.${i}`)).find(Boolean);
}

/** The records, or where the first fault lies. */
export function checkRecords(records: unknown): BundleRecords | string {
  const parsed = bundle.safeParse(records);
  if (!parsed.success) return parsed.error.issues[0].path.join(".");
  const analysis = analysisOf(parsed.data.manifest);
  const fault =
    faultInOrigin(parsed.data.manifest.source, "source") ?? (analysis && missingPart(analysis, parsed.data.manifest));
  return fault ? `manifest.${fault}` : (records as BundleRecords);
}
