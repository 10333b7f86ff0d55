// The plain data that describes one pattern's forward and backward pass to the kernel of each instruction set.
//
// A wave is cut into strips as wide as a vector, so that a strip's lines are transformed together while it is in the
// nearest cache. In real space a strip is [row][lanes of columns]. In a spectrum it is [column][lanes of rows], where
// column frequency f lies at order[f], and the lanes count row frequencies up from -reach: the probe then fills only
// the first few strips. A complex value is a vector of real parts, then one of imaginary parts.
//
// A wave is periodic, so it is rolled across by less than a vector, until its strips coincide with the object's. The
// window's last columns then lie in the first lanes of its first strip. No pattern changes by that.
#pragma once

#include "../fourier/fft_work.h"

namespace sk {

struct MultisliceDetector {
  // The origin is in subpixels.
  size_t rows, cols, subpixels, originRow, originCol;
  int32_t dtype;
};

struct MultisliceModel {
  size_t side, slices, modes, probeStrips, reach, objectRows, objectCols;
  FftStages<float> stages;
  // Where the stages leave each frequency, and each row of a spectrum's lanes.
  const uint32_t *order, *orderOfLanes;
  // Laid out as spectra. The probe has only its strips, and the last three are real.
  const float *propagator, *probe, *gains, *darks, *background;
  // [row][column], over side^2. Null if the detector does not blur.
  const float *spreading, *sharpening;
  float saturation, readFloor, unsharedNoise;
  // In cycles for each pixel: of each row of the lanes, and of each column as `order` leaves it.
  const float *rowFrequencies, *colFrequencies;
  // As the device array: complex[slices][objectRows][objectCols].
  const float *object;
  MultisliceDetector detector;
};

// exp(i angle) for each row and each column: `side` real parts, then as many imaginary parts.
struct Ramp {
  const float *rows, *cols;
};

struct MultislicePattern {
  size_t top, left;
  // The first is laid out as the frequencies are. The second has no rows if there is no descan.
  Ramp shift, descan;
  // [row of the lanes][column frequency], before the gains.
  const float *counts;
  float exposure, glow;
  bool poisson, isLossOnly;
};

// One thread's memory.
struct MultisliceWork {
  // Spectra [mode], the waves that leave each slice [slice][strip][mode], and strips of a wave, an object and its sums.
  float *spectra, *exits, *lines;
  // A box of the object, and its sums over some patterns, as strips: [slice][strip][row]. A sum is a gradient and an
  // illumination.
  float *object, *sums;
  size_t boxTop, boxLeft, boxRows, boxCols;
  float *probeGradient, *backgroundGradient;
  // Laid out as the counts, if pixels have subpixels. It has room for one more row.
  float *intensities;
  // Laid out as a spectrum, if the detector blurs: the intensities, and then the slopes.
  float *blurred;
};

// api/object_step.h describes these.
struct ObjectStep {
  // A ring's factors are its matrix and its boost, padded to whole vectors.
  size_t rows, cols, slices, factorsOfRing;
  FftStages<float> down, across;
  const uint32_t *rowOrder, *colOrder, *rings;
  const float *factors;
  float *gradient, *illumination, *total, *weighed, *halves, *velocity, *logObject, *object;
  float amplitudePenalty, depthPenalty, amplitudeGain, damping, length, momentum;
  bool isFirst, isStill;
};

using ObjectPhase = void(const ObjectStep &, size_t item, float *room);

struct MultisliceKernel {
  size_t lanes;
  // Copies the box of the object.
  void (*takeObject)(const MultisliceModel &, const MultisliceWork &);
  // Writes the loss and its derivatives by the row and the column of the position.
  void (*addPattern)(const MultisliceModel &, const MultislicePattern &, const MultisliceWork &, float *tallies);
  // Adds the sums to the device arrays, and clears them.
  void (*commitSums)(const MultisliceModel &, const MultisliceWork &, float *objectGradient, float *illumination);
  ObjectPhase *weighBand, *filterFrequencies, *moveBand;
};

// Gives each subpixel of a grid like `counts` the sum over its pixel.
void poolSubpixels(const MultisliceModel &model, float *grid);

extern const MultisliceKernel portableMultislice, avx2Multislice, avx512Multislice;
const MultisliceKernel &multisliceKernel(const char *instructionSet);

}  // namespace sk
