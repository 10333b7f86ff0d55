// The unknowns of a slab, as one vector: a few scalars, the shapes of the probe's modes, the aperture's amplitudes, the
// background and the projected phase. The thickness, the lean and the aberrations are in radians at the aperture's edge,
// so that the same numbers serve on any microscope. A thickness of pi is the depth of field.

/** The modes' shapes are polynomials of up to the fourth degree, which holds coma, spherical aberration and a wide source. */
export const TERMS = 15;
export const MOST_MODES = 6;
/** The log of the amplitude falls by this much of the phase, for a unit of the absorption. */
export const ABSORPTION_UNIT = 0.3;

/**
 * Where each part begins. The lean is how far a column's foot lies from its head. The blur and the glow are the logs of
 * factors on what was measured. The warp is the matrix by which the positions move.
 */
export const AT = {
  thickness: 0,
  lean: 1,
  aberrations: 3,
  absorption: 6,
  blur: 7,
  glow: 8,
  warp: 9,
  shapes: 13,
  amplitudes: (13 + 2 * MOST_MODES * TERMS) as number,
} as const;
