import { afterAll } from "bun:test";
import * as fc from "fast-check";
import { removeScratch } from "./tools.ts";

fc.configureGlobal({ seed: Number(process.env.STEMKIT_SEED ?? 20261225) });
afterAll(removeScratch);
