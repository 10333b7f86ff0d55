// A picture: its values, with all that its request says of them. Nothing about it is ever read from the controls.
import type { Centre, Mark, PixelScale, Plot } from "../../../analyses/presentation/presentation.ts";
import type { LegendEntry } from "../../../core/display/colours.ts";
import type { Limits } from "../../../core/display/scale.ts";
import { spectrumGeometry, spectrumMagnitudes } from "../../../core/display/spectrum.ts";
import { commandLine, quoted } from "../forms/flags.ts";
import { analysisFor } from "../forms/names.ts";
import { float32Npy, type ImageArray } from "../server/client.ts";
import { jobFor } from "../server/jobs.ts";
import type { Opened } from "../server/opened.ts";
import type { Refused } from "../server/protocol.ts";

export interface Raster {
  readonly array: Omit<ImageArray, "provenance">;
  /** Makes `array` the downward part of a vector field. */
  readonly across?: ImageArray;
  readonly scale: PixelScale;
  /** Without it, positions count from the first pixel. */
  readonly centre?: Centre;
  readonly isPolar?: boolean;
  readonly unit?: string;
  readonly factor?: number;
  readonly palette?: string;
  readonly log?: boolean;
  readonly limits?: Limits;
  readonly marks?: readonly Mark[];
  readonly colours?: readonly LegendEntry[];
  readonly isDiagram?: boolean;
  /** Pictures of one kind share their colour map and contrast. */
  readonly kind: string;
}

export interface Key {
  readonly name: string;
  readonly title: string;
  readonly raster: Raster;
}

export interface Picture {
  readonly acquisition: string;
  readonly title: string;
  readonly note?: string;
  /** Of its files, without an ending. */
  readonly fileName: string;
  readonly raster?: Raster;
  readonly plot?: Plot;
  /** The diagrams that explain its colours. */
  readonly keys?: readonly Key[];
  /** It is the result so far of work that goes on. */
  readonly isPreview?: boolean;
  readonly confidence?: "high" | "low";
  readonly warnings: readonly string[];
  readonly command: string;
  /** Its name in the result of that command. */
  readonly panel: string;
  /** The id of a job that has that result. */
  job(): Promise<string>;
  /** For a request of that job that fails. */
  onLost?(error: { refused?: Refused }): never;
}

/** What a pane is to show. */
export interface Showing {
  readonly picture?: Picture;
  /** Whether it answers the controls as they stand. If not, it is dimmed and cannot be saved. */
  readonly isCurrent: boolean;
  /** It is a preview of the work that is wanted: bright, but not to be saved. */
  readonly isPreview?: boolean;
  readonly isBusy?: boolean;
  readonly failure?: Refused;
  /** Why there is no current picture, if nothing has failed. */
  readonly notice?: string;
  /** Of the acquisition, and not of one picture. */
  readonly warnings?: readonly string[];
}

/** FNV-1a, as six hex digits. */
function shortHash(text: string): string {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return (hash >>> 8).toString(16).padStart(6, "0");
}

/** Names and command of a picture. Its files' names say what it is, and end in a hash of all that made it. */
export function origin(
  opened: Opened,
  what: string,
  command: string,
): Pick<Picture, "acquisition" | "fileName" | "command"> {
  const { name } = opened.described;
  const words = what.replace(/[^\w.+-]+/g, "_").slice(0, 80);
  return { acquisition: name, command, fileName: `${name}_${words}_${shortHash(opened.subject + what + command)}` };
}

/** Undefined for a picture whose transform would mean nothing. */
export function transformable({ raster }: Picture): Raster | undefined {
  return raster?.across || raster?.isPolar || raster?.colours || raster?.isDiagram ? undefined : raster;
}

const spectra = new WeakMap<Picture, Picture>();

export function spectrumOf(picture: Picture, { array: { shape, values }, scale }: Raster): Picture {
  const known = spectra.get(picture);
  if (known) return known;
  const { title, fileName, command, panel, job } = picture;
  const analysis = analysisFor("spectrum");
  const folder = `./${fileName}`;
  const magnitudes = spectrumMagnitudes(values, shape);
  const array = { shape, values: new Float64Array(magnitudes), npy: float32Npy(magnitudes, shape) };
  const spectrum: Picture = {
    ...picture,
    title: `FFT of ${title}`,
    fileName: `${fileName}_fft`,
    raster: { array, ...spectrumGeometry(shape, scale), palette: "heat", log: true, kind: "spectrum" },
    command: `${command} --out ${quoted(folder)} && ${commandLine(analysis, folder, { panel })}`,
    job: async () => jobFor(`jobs/${await job()}/${analysis}`, { panel }),
  };
  spectra.set(picture, spectrum);
  return spectrum;
}
