// The noise-free pattern at a probe position, by multislice through columns that may lean.
import { invalidOption } from "../base/errors.ts";
import { fft2, ifft2, multiply } from "../base/fft.ts";
import { area, frequencyIndex } from "../base/geometry.ts";
import { clamp } from "../base/maths.ts";
import { aberrationPhase, aberrationTerms } from "../optics/aberrations.ts";
import { apply, orientationMatrix } from "../optics/shifts.ts";
import { wavelengthAngstrom } from "../optics/wavelength.ts";
import type { Simulation } from "./settings.ts";
import type { Specimen } from "./specimen.ts";

/** Returns the function that gives the mean counts at a scan position. */
export function patternMaker(simulation: Simulation, specimen: Specimen): (row: number, col: number) => Float32Array {
  const { detectorShape, radiusPx, offsetPx, depthNm, tiltMrad, stepAngstrom, background, electronsPerFrame } =
    simulation;
  const [rows, cols] = detectorShape;
  const pixels = area(detectorShape);
  const wavelength = wavelengthAngstrom(simulation.voltageKv);
  const pixel = (1e-3 * simulation.semiangleMrad) / wavelength / radiusPx;
  const toScan = orientationMatrix(simulation.rotationDeg, false);
  const terms = aberrationTerms(simulation.aberrations);
  // Slices of at most 1 nm. The aberrations hold at mid-depth.
  const slices = Math.max(1, Math.ceil(depthNm));
  const spacing = (10 * depthNm) / slices;
  const depthOf = (slice: number): number => (slice - (slices - 1) / 2) * spacing;

  const [probe, propagator, places] = [0, 1, 2].map(() => new Float64Array(2 * pixels));
  let intensity = 0;
  for (let at = 0; at < pixels; at++) {
    const [row, col] = [Math.floor(at / cols), at % cols];
    const k = apply(toScan, [(row - (rows >> 1) - offsetPx[0]) * pixel, (col - (cols >> 1) - offsetPx[1]) * pixel]);
    const phasePerAngstrom = Math.PI * wavelength * (k[0] ** 2 + k[1] ** 2);
    const aperture = clamp(radiusPx - Math.hypot(...k) / pixel + 0.5, 0, 1);
    const chi = aberrationPhase(terms, wavelength, ...k) + phasePerAngstrom * depthOf(0);
    probe.set([aperture * Math.cos(chi), -aperture * Math.sin(chi)], 2 * at);
    propagator.set([Math.cos(phasePerAngstrom * spacing), -Math.sin(phasePerAngstrom * spacing)], 2 * at);
    places.set(
      apply(toScan, [frequencyIndex(row, rows) / (rows * pixel), frequencyIndex(col, cols) / (cols * pixel)]),
      2 * at,
    );
    intensity += aperture * aperture;
  }
  if (intensity === 0) throw invalidOption("the bright-field disk misses the detector");
  ifft2(probe, detectorShape);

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
        ifft2(wave, detectorShape);
      }
      multiply(wave, wave, transmission);
      fft2(wave, detectorShape);
    }
    const means = new Float32Array(pixels);
    for (let at = 0; at < pixels; at++) {
      const share = (wave[2 * at] * wave[2 * at] + wave[2 * at + 1] * wave[2 * at + 1]) / intensity;
      means[at] = electronsPerFrame * (share * (1 - background) + background / pixels);
    }
    return means;
  };
}
