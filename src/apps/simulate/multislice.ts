// The noise-free pattern at a probe position, by multislice through columns that may lean.

import { QUICK_FOURIER } from "../../compute/cpu/fourier.ts";
import { invalidOption } from "../../core/errors.ts";
import { multiply } from "../../core/fft.ts";
import { area, frequencyIndex, type Pair } from "../../core/geometry.ts";
import { apply, type Matrix } from "../../core/linear-algebra.ts";
import { clamp } from "../../core/maths.ts";
import { aberrationPhase, aberrationTerms } from "../../core/optics/aberrations.ts";
import { orientationMatrix } from "../../core/optics/shifts.ts";
import { wavelengthAngstrom } from "../../core/optics/wavelength.ts";
import type { Simulation } from "./settings.ts";
import type { Specimen } from "./specimen.ts";

/** The wave falls to 0 across one pixel. With this much of it left at the radius, its square holds the counts of a sharp disk. */
const RIM_AMPLITUDE = 2 / 3;

function pixelPerAngstrom({ semiangleMrad, voltageKv, radiusPx }: Simulation): number {
  return (1e-3 * semiangleMrad) / wavelengthAngstrom(voltageKv) / radiusPx;
}

/** The highest frequency that the detector holds in every direction, in 1/angstrom. */
export function bandLimitOf(simulation: Simulation): number {
  return (
    (pixelPerAngstrom(simulation) * Math.min(...simulation.detectorShape)) / 2 / Math.sqrt(simulation.stretch ?? 1)
  );
}

/** Lengthens by the square root of `stretch` along an axis, and shortens as much across it. */
function stretching(stretch: number, angleDeg: number): Matrix {
  const even = (Math.sqrt(stretch) + 1 / Math.sqrt(stretch)) / 2;
  const odd = (Math.sqrt(stretch) - 1 / Math.sqrt(stretch)) / 2;
  const cos = odd * Math.cos((angleDeg * Math.PI) / 90);
  const sin = odd * Math.sin((angleDeg * Math.PI) / 90);
  return [even + cos, sin, sin, even - cos];
}

/** Returns the function that gives the mean counts at a scan position. */
export function patternMaker(simulation: Simulation, specimen: Specimen): (row: number, col: number) => Float32Array {
  const { detectorShape, radiusPx, offsetPx, depthNm, tiltMrad, stepAngstrom, background, electronsPerFrame } =
    simulation;
  const [rows, cols] = detectorShape;
  const pixels = area(detectorShape);
  const wavelength = wavelengthAngstrom(simulation.voltageKv);
  const pixel = pixelPerAngstrom(simulation);
  const toScan = orientationMatrix(simulation.rotationDeg, simulation.transposed ?? false);
  const { stretch = 1, stretchAngleDeg = 0 } = simulation;
  // A stretched detector samples frequencies more finely one way, and so places more coarsely.
  const unstretched = stretching(1 / stretch, stretchAngleDeg);
  const stretched = stretching(stretch, stretchAngleDeg);
  const terms = aberrationTerms(simulation.aberrations);
  // Slices of at most 1 nm, and half that for a crystal, whose columns scatter strongly. The aberrations hold at mid-depth.
  const slices = Math.max(1, Math.ceil(simulation.crystal ? 2 * depthNm : depthNm));
  const spacing = (10 * depthNm) / slices;
  const depthOf = (slice: number): number => (slice - (slices - 1) / 2) * spacing;

  const [probe, propagator, places] = [0, 1, 2].map(() => new Float64Array(2 * pixels));
  let intensity = 0;
  for (let at = 0; at < pixels; at++) {
    const row = Math.floor(at / cols);
    const col = at % cols;
    const k = apply(
      toScan,
      apply(unstretched, [(row - (rows >> 1) - offsetPx[0]) * pixel, (col - (cols >> 1) - offsetPx[1]) * pixel]),
    );
    const phasePerAngstrom = Math.PI * wavelength * (k[0] ** 2 + k[1] ** 2);
    const aperture = clamp(radiusPx - Math.hypot(...k) / pixel + RIM_AMPLITUDE, 0, 1);
    const chi = aberrationPhase(terms, wavelength, ...k) + phasePerAngstrom * depthOf(0);
    probe.set([aperture * Math.cos(chi), -aperture * Math.sin(chi)], 2 * at);
    propagator.set([Math.cos(phasePerAngstrom * spacing), -Math.sin(phasePerAngstrom * spacing)], 2 * at);
    const place: Pair = [frequencyIndex(row, rows) / (rows * pixel), frequencyIndex(col, cols) / (cols * pixel)];
    places.set(apply(toScan, apply(stretched, place)), 2 * at);
    intensity += aperture * aperture;
  }
  if (intensity === 0) throw invalidOption("the bright-field disk misses the detector");
  QUICK_FOURIER.ifft2(probe, detectorShape);

  const transmission = new Float64Array(2 * pixels);
  return (row, col) => {
    const wave = probe.slice();
    for (let slice = 0; slice < slices; slice++) {
      const down = row * stepAngstrom - 1e-3 * tiltMrad[0] * depthOf(slice);
      const across = col * stepAngstrom - 1e-3 * tiltMrad[1] * depthOf(slice);
      for (let at = 0; at < transmission.length; at += 2) {
        const phase = specimen.phaseAt(places[at] + down, places[at + 1] + across) / slices;
        transmission[at] = Math.cos(phase);
        transmission[at + 1] = Math.sin(phase);
      }
      if (slice > 0) {
        multiply(wave, wave, propagator);
        QUICK_FOURIER.ifft2(wave, detectorShape);
      }
      multiply(wave, wave, transmission);
      QUICK_FOURIER.fft2(wave, detectorShape);
    }
    const means = new Float32Array(pixels);
    for (let at = 0; at < pixels; at++) {
      const share = (wave[2 * at] * wave[2 * at] + wave[2 * at + 1] * wave[2 * at + 1]) / intensity;
      means[at] = electronsPerFrame * (share * (1 - background) + background / pixels);
    }
    return means;
  };
}
