// What passes between the thread that records and the one that analyses.
import type { Calibration } from "../../../core/calibration.ts";
import type { ErrorCode } from "../../../core/errors.ts";
import type { Pair } from "../../../core/geometry.ts";
import type { FrameKind } from "../../../io/streams/protocol.ts";
import type { Address } from "../../../io/streams/table.ts";
import type { Recording } from "./recording.ts";
import type { Arrivals, Tally } from "./scan.ts";

export interface RecorderSettings {
  readonly address: Address;
  readonly out: string;
  readonly scanShape: Pair;
  readonly flyback: number;
  readonly serpentine: boolean;
  readonly calibration: Calibration;
  /** It stops after so many scans. */
  readonly scans?: number;
}

export interface Begun extends Pick<Recording, "file" | "frameFiles" | "framesPerFile"> {
  readonly name: string;
  readonly kind: FrameKind;
  readonly frameCount: number;
  /** False if the detector's count of frames does not fit the shape that was given. */
  readonly isShaped: boolean;
  readonly pixelMask?: Uint8Array;
  readonly energyEv?: number;
  readonly saturation?: number;
}

export interface Failure {
  readonly code?: ErrorCode;
  readonly reason: string;
  readonly file?: string;
  readonly nextStep?: string;
}

export type RecorderEvent =
  | { readonly type: "notice"; readonly text: string; readonly isWarning: boolean }
  | { readonly type: "begun"; readonly scan: Begun }
  | { readonly type: "frames"; readonly arrivals: Arrivals; readonly lost: number }
  | { readonly type: "ended"; readonly tally: Tally }
  | { readonly type: "stopped"; readonly failure?: Failure };
