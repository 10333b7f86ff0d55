// The server's answers, as both sides know them.
import type { Tab } from "../../../analyses/interaction.ts";
import type { Centre, Panel, PixelScale, Plot, Presentation } from "../../../analyses/presentation/presentation.ts";
import type { Pair, Region } from "../../../core/geometry.ts";
import type { Inspection } from "../../../dataset/inspect.ts";
import type { Result } from "../../../dataset/provenance.ts";
import type { Disk } from "../../../instrument/beam/bands.ts";
import type { Field, Flags } from "../forms/flags.ts";
import type { ScanSelection } from "../tools/regions.ts";

export interface Refused {
  readonly code: string;
  readonly message: string;
  /** The name of the flag at fault. */
  readonly flag?: string;
  readonly neededBytes?: number;
  readonly availableBytes?: number;
}

export interface Capabilities {
  /** Another for each start of the server. */
  readonly instance: string;
  readonly colormaps: readonly string[];
  readonly memory: { readonly usedBytes: number; readonly budgetBytes: number };
}

export interface AnalysisForm extends Tab {
  readonly name: string;
  readonly summary: string;
  /** Of a user's own analysis, for its command. */
  readonly module?: string;
  readonly fields: readonly Field[];
}

export interface Forms {
  readonly settings: readonly Field[];
  readonly analyses: readonly AnalysisForm[];
  /** The name of the analysis that has each role. */
  readonly roles: Readonly<Record<string, string>>;
}

/** What the server and the page use of the analysis that is run when an acquisition is opened. */
export interface Screening extends Result {
  readonly results: {
    readonly disk: Disk;
    readonly meanCountsPerFrame?: number;
    readonly rotationDeg?: number;
    readonly transposed?: boolean;
    readonly confidence?: "high" | "low";
  };
}

/** How an analysis places the detector's pixels. */
export interface PatternGeometry {
  readonly scale: PixelScale;
  readonly centre?: Centre;
}

export interface Screened extends Pick<Screening, "results" | "warnings"> {
  readonly pattern?: PatternGeometry;
}

export interface Standing extends Pick<Inspection, "ready" | "problem" | "scanShape"> {
  readonly memory: { readonly state: string; readonly bytes?: number };
}

export interface Listed extends Omit<Inspection, "files">, Standing {
  readonly id: string;
  readonly version: string;
  /** The settings that were saved for it, and how it stands under them. */
  readonly saved?: Standing & { readonly settings: Flags };
}

/** An acquisition under a request's settings. */
export interface Described extends Omit<Listed, "saved">, Pick<Inspection, "files"> {
  /** What a request for its data would be told. */
  readonly refusal?: Refused;
  readonly selection?: ScanSelection & { readonly window: Region; readonly bin: number };
  /** By the calibration alone. */
  readonly scales: Readonly<Record<"scan" | "detector", PixelScale>>;
  readonly command: { readonly file: string; readonly flags: Flags; readonly folder: string };
}

export interface Job<Outcome = object> {
  readonly id: string;
  /** `load`, or the analysis's name. */
  readonly kind: string;
  readonly acquisition: string;
  state: "queued" | "running" | "done" | "failed" | "cancelled";
  progress?: { readonly stage: string; readonly fraction: number; readonly note?: string };
  /** It can show its result so far. */
  previews?: boolean;
  error?: Refused;
  result?: Outcome;
}

export interface PresentedPanel extends Omit<Panel, "array" | "across" | "disk"> {
  readonly shape: Pair;
  /** It has an `across` too. */
  readonly isField: boolean;
}

/** A presentation without its arrays. */
export interface Presented extends Omit<Presentation, "panels" | "plots"> {
  readonly panels: readonly PresentedPanel[];
  readonly plots: readonly Plot[];
  readonly confidence?: "high" | "low";
  readonly warnings: readonly string[];
  readonly pattern?: PatternGeometry;
  readonly hasOverlay: boolean;
}
