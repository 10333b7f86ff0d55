/** What the slab that fitted best was like. */
export interface Sounding {
  /** How many patterns it was fitted to, and the share of their variation that it explains. */
  readonly patterns: number;
  readonly explainedShare: number;
  /** Also if another was given. */
  readonly thicknessNm: number;
  /** Rough standard errors. That of the scan's step and shear is a share. */
  readonly errors?: { readonly thicknessNm: number; readonly tiltMrad: number; readonly shape: number };
  readonly skewness: number;
  readonly peakRad: number;
  /** The thickness that each descent started from and ended at, and its loss for each electron. */
  readonly trials: readonly { readonly fromNm: number; readonly thicknessNm: number; readonly loss: number }[];
}
