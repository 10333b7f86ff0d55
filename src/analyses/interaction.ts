// What the viewer and the server need to know of an analysis, beyond its options. All of it is optional.
import type { RunOptions } from "../compute/choose.ts";
import type { Mark } from "../core/display/marks.ts";
import type { OptionTable } from "../core/options.ts";
import type { Dataset } from "../dataset/dataset.ts";
import type { Result } from "../dataset/provenance.ts";

/** Plain data, which is sent to the page as it is. */
export interface Tab {
  /** Default: the analysis's name. */
  readonly title?: string;
  /** The page shows the tabs of one group at a time. Without one it is under "Other". */
  readonly group?: "Look" | "Phase" | "Crystals" | "Materials";
  /** Its place in the usual order of work, which orders the groups too. Without one it comes last. */
  readonly place?: number;
  /**
   * `opening`: it is run when an acquisition is opened, and finds the disk that the page's tools start from.
   * `detectors`: its command repeats the images and patterns that are made by hand.
   * `spectrum`: its command repeats the FFT of a picture.
   */
  readonly role?: "opening" | "detectors" | "spectrum";
  /** It is quick enough to follow its options without being asked, and starts from these `flags`. */
  readonly live?: { readonly unlessOption?: string; readonly flags?: Readonly<Record<string, string>> };
  /** It has sliders for the aberrations and the rotation. */
  readonly hasProbeSliders?: boolean;
  /** It shows its first plot at the start, and not a panel. */
  readonly startsOnPlot?: boolean;
  /** Its array of this name numbers the classes of the scan's positions, one of which a click selects. */
  readonly classesIn?: string;
  /** It runs on the selected class alone. Without this it needs the whole scan. */
  readonly takesClass?: boolean;
  /** A second tab, which shows the `aspect` of its presentation. */
  readonly aspect?: { readonly name: string; readonly summary: string };
}

/** What is drawn over the pattern at one position. */
export interface Overlay {
  readonly marks: readonly Mark[];
  readonly note: string;
}

/** An acquisition that was read once, so that each further result is quick. */
export interface Session {
  reconstruct(options: RunOptions): Promise<Result>;
  close(): void;
}

export interface Sessions {
  /** These can change within a session. Any other option needs another one. */
  readonly adjustable: OptionTable;
  /** What it would cache if it had the room, and what one result takes beside that. */
  bytesFor(positions: number, diskRadiusPx: number, options: object): { cacheBytes: number; outputBytes: number };
  prepare(dataset: Dataset, options: RunOptions): Promise<Session>;
}
