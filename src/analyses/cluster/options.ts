import { type OptionTable, whole } from "../../core/options.ts";
import { GEOMETRY } from "../../instrument/options.ts";
import type { AnalysisOptions } from "../definition.ts";

export const MOST_CLASSES = 200;
const MOST_COMPONENTS = 32;

export const CLUSTER_OPTIONS = {
  classes: {
    kind: whole(1, MOST_CLASSES),
    flag: "--classes <N>",
    parse: "number",
    help: "how many classes to sort the patterns into (default: as many as the data shows)",
  },
  components: {
    kind: whole(1, MOST_COMPONENTS),
    flag: "--components <N>",
    parse: "number",
    help: "also give this many principal components, each as a pattern and a map",
  },
  factors: {
    kind: whole(1, MOST_COMPONENTS),
    flag: "--factors <N>",
    parse: "number",
    help: "also give this many non-negative factors, each as a pattern and a map",
  },
  ...GEOMETRY,
} as const satisfies OptionTable;

export type ClusterOptions = AnalysisOptions<typeof CLUSTER_OPTIONS>;
