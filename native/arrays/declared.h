// Written by `bun run kernels` from the declarations in TypeScript.
// clang-format off
#pragma once

#include "../constants.h"

#define KERNEL(name) SIGNATURE_##name

struct ApplySlopesParameters { u32 threads; u32 modes; u32 pixels; };
struct CompareCountsParameters { u32 threads; u32 side; u32 subpixels; u32 rows; u32 cols; u32 originRow; u32 originCol; u32 countBytes; u32 isFloat; u32 firstCount; u32 poisson; float saturation; float readFloor; float unsharedNoise; };
struct DescanWavesParameters { u32 threads; u32 side; u32 modes; float sign; };
struct FilterSlicesParameters { u32 threads; u32 rows; u32 cols; u32 slices; float amplitudeGain; };
struct GatherObjectParameters { u32 threads; u32 side; u32 modes; u32 patterns; u32 objectRows; u32 objectCols; u32 slice; u32 boxTop; u32 boxLeft; u32 boxCols; };
struct GatherProbeParameters { u32 threads; u32 side; u32 reach; u32 patterns; };
struct IntensityParameters { u32 threads; u32 pixels; u32 modes; };
struct MultiplyParameters { u32 threads; u32 period; float scale; u32 conjugated; };
struct RealPartsParameters { u32 threads; };
struct ShiftProbeParameters { u32 threads; u32 rows; u32 cols; u32 modes; float scale; };
struct SsbPhaseParameters { u32 threads; float level; };
struct SsbSpectrumParameters { u32 threads; float scale; };
struct SsbTallyParameters { u32 threads; u32 frequencies; u32 span; };
struct StepBackgroundParameters { u32 threads; float length; };
struct StepObjectParameters { u32 threads; float length; float momentum; float damping; };
struct StepProbeParameters { u32 threads; u32 modes; float length; float momentum; float scattered; };
struct SumSpansParameters { u32 threads; u32 span; u32 first; };
struct TallyColumnsParameters { u32 threads; u32 side; u32 modes; };
struct ToComplexParameters { u32 threads; };
struct TransmitParameters { u32 threads; u32 rows; u32 cols; u32 modes; u32 objectRows; u32 objectCols; u32 slice; };
struct WeighGradientParameters { u32 threads; u32 pixels; float damping; float amplitudePenalty; float depthPenalty; u32 isFirst; };

#define SIGNATURE_applySlopes SIGNATURE(applySlopes, ApplySlopesParameters, IN(float, slopes, 1), IN(float, factors, 2), IN(Complex, scales, 3), OUT(Complex, waves, 4), OUT(float, backgroundGradient, 5))
#define SIGNATURE_compareCounts SIGNATURE(compareCounts, CompareCountsParameters, IN(u32, counts, 1), IN(Complex, responses, 2), IN(Complex, scales, 3), IN(float, background, 4), IN(float, intensities, 5), OUT(float, losses, 6), OUT(float, slopes, 7))
#define SIGNATURE_descanWaves SIGNATURE(descanWaves, DescanWavesParameters, IN(Complex, descans, 1), OUT(Complex, waves, 2))
#define SIGNATURE_filterSlices SIGNATURE(filterSlices, FilterSlicesParameters, IN(u32, rings, 1), IN(float, mixings, 2), IN(float, boosts, 3), IN(Complex, spectra, 4), OUT(Complex, filtered, 5))
#define SIGNATURE_gatherObject SIGNATURE(gatherObject, GatherObjectParameters, IN(u32, windows, 1), IN(Complex, exits, 2), IN(Complex, slices, 3), OUT(Complex, waves, 4), OUT(Complex, gradient, 5), OUT(float, illumination, 6))
#define SIGNATURE_gatherProbe SIGNATURE(gatherProbe, GatherProbeParameters, IN(Complex, shifts, 1), OUT(Complex, waves, 2), OUT(Complex, gradient, 3))
#define SIGNATURE_intensity SIGNATURE(intensity, IntensityParameters, IN(Complex, waves, 1), OUT(float, patterns, 2))
#define SIGNATURE_multiply SIGNATURE(multiply, MultiplyParameters, IN(Complex, factors, 1), OUT(Complex, waves, 2))
#define SIGNATURE_realParts SIGNATURE(realParts, RealPartsParameters, IN(Complex, values, 1), OUT(float, reals, 2))
#define SIGNATURE_shiftProbe SIGNATURE(shiftProbe, ShiftProbeParameters, IN(Complex, probe, 1), IN(Complex, shifts, 2), OUT(Complex, waves, 3))
#define SIGNATURE_ssbPhase SIGNATURE(ssbPhase, SsbPhaseParameters, OUT(Complex, wave, 1), OUT(float, phase, 2))
#define SIGNATURE_ssbSpectrum SIGNATURE(ssbSpectrum, SsbSpectrumParameters, IN(i32, origins, 1), IN(float, sums, 2), OUT(Complex, spectrum, 3))
#define SIGNATURE_ssbTally SIGNATURE(ssbTally, SsbTallyParameters, IN(i32, origins, 1), IN(float, sums, 2), OUT(u32, tallies, 3))
#define SIGNATURE_stepBackground SIGNATURE(stepBackground, StepBackgroundParameters, IN(float, rates, 1), OUT(float, gradient, 2), OUT(float, background, 3))
#define SIGNATURE_stepObject SIGNATURE(stepObject, StepObjectParameters, IN(Complex, filtered, 1), OUT(Complex, gradient, 2), OUT(float, illumination, 3), OUT(Complex, velocity, 4), OUT(Complex, logObject, 5), OUT(Complex, object, 6))
#define SIGNATURE_stepProbe SIGNATURE(stepProbe, StepProbeParameters, IN(float, support, 1), OUT(Complex, gradient, 2), OUT(Complex, velocity, 3), OUT(Complex, probe, 4))
#define SIGNATURE_sumSpans SIGNATURE(sumSpans, SumSpansParameters, IN(float, values, 1), OUT(float, sums, 2))
#define SIGNATURE_tallyColumns SIGNATURE(tallyColumns, TallyColumnsParameters, IN(Complex, probe, 1), IN(Complex, waves, 2), IN(float, losses, 3), OUT(float, shares, 4))
#define SIGNATURE_toComplex SIGNATURE(toComplex, ToComplexParameters, IN(float, reals, 1), OUT(Complex, values, 2))
#define SIGNATURE_transmit SIGNATURE(transmit, TransmitParameters, IN(Complex, slices, 1), IN(u32, corners, 2), OUT(Complex, waves, 3), OUT(Complex, exits, 4))
#define SIGNATURE_weighGradient SIGNATURE(weighGradient, WeighGradientParameters, IN(Complex, gradient, 1), IN(float, illumination, 2), IN(Complex, logObject, 3), OUT(Complex, total, 4), OUT(Complex, weighed, 5))

#define SK_EACH_ARRAY_KERNEL(X) \
  X(applySlopes) \
  X(compareCounts) \
  X(descanWaves) \
  X(filterSlices) \
  X(gatherObject) \
  X(gatherProbe) \
  X(intensity) \
  X(multiply) \
  X(realParts) \
  X(shiftProbe) \
  X(ssbPhase) \
  X(ssbSpectrum) \
  X(ssbTally) \
  X(stepBackground) \
  X(stepObject) \
  X(stepProbe) \
  X(sumSpans) \
  X(tallyColumns) \
  X(toComplex) \
  X(transmit) \
  X(weighGradient)

#include "ptycho_gradient.h"
#include "ptycho_step.h"
#include "ssb.h"
#include "waves.h"
