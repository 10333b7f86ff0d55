// Shares the patterns of a ptychographic gradient among threads. Neighbours form a group, whose sums a thread gathers
// by itself. Groups are added to the state in order, and do not depend on the threads, so neither does the result.
#include <algorithm>
#include <cstring>
#include <memory>

#include "../device/device.h"
#include "layout.h"

using namespace sk;

namespace {

struct Placement {
  double corner[2], shift[2], descan[2], exposure, glow;
};

// Some placements, and the box of the object that their windows cover.
struct Group {
  size_t begin, end, top, left, bottom, right;
};

struct Workspace {
  Scratch spectra, exits, lines, object, sums, probeGradient, backgroundGradient, counts, intensities, blurred,
      shiftRamp, descanRamp;
};

// Adds some sums to a total, and clears them.
const float *moveInto(Scratch &total, float *sums, size_t count) {
  float *const values = total.reserve<float>(count);
#pragma omp simd
  for (size_t i = 0; i < count; i++) {
    values[i] += sums[i];
    sums[i] = 0;
  }
  return values;
}

}  // namespace

const MultisliceKernel &sk::multisliceKernel([[maybe_unused]] const char *instructionSet) {
#if defined(__x86_64__)
  if (strcmp(instructionSet, "avx512") == 0) return avx512Multislice;
  if (strcmp(instructionSet, "avx2") == 0) return avx2Multislice;
#endif
  return portableMultislice;
}

struct sk_multislice {
  sk_multislice(sk_device &device, size_t side, size_t reach)
      : device(device),
        kernel(multisliceKernel(device.kernels.name)),
        layout(side, reach, kernel.lanes),
        workspaces(device.threads) {}

  // A box is at most this much larger than a window.
  size_t mostSpread() const { return model.side / 2; }
  std::vector<Group> groupsOf(const std::vector<Placement> &placements) const;
  MultisliceWork workFor(const Group &group, Workspace &workspace) const;
  void takeTables();
  void commit(const MultisliceWork &work, bool isLast);

  sk_device &device;
  const MultisliceKernel &kernel;
  const StripLayout layout;
  std::vector<Workspace> workspaces;
  MultisliceModel model{};
  // In strips.
  Scratch propagator, gains, darks, probeStrips, backgroundStrips, probeSums, backgroundSums;
  Scratch spreading, sharpening;
  // The device's arrays.
  const float *probe = nullptr, *background = nullptr;
  float *objectGradient = nullptr, *illumination = nullptr, *probeGradient = nullptr, *backgroundGradient = nullptr;
  sk_buffer *tallies = nullptr;
};

std::vector<Group> sk_multislice::groupsOf(const std::vector<Placement> &placements) const {
  // Enough groups for many cores, and enough in each that adding it to the state costs little.
  const size_t most = std::clamp<size_t>(placements.size() / 16, 4, 16), side = model.side;
  std::vector<Group> groups;
  for (size_t i = 0; i < placements.size(); i++) {
    const double *const corner = placements[i].corner;
    require(corner[0] >= 0 && corner[0] + side <= model.objectRows && corner[1] >= 0 &&
                corner[1] + side <= model.objectCols,
            "a window lies outside the object");
    const size_t top = size_t(corner[0]), left = size_t(corner[1]);
    const Group last = groups.empty() ? Group{} : groups.back();
    const Group grown = {last.begin,
                         i + 1,
                         std::min(last.top, top),
                         std::min(last.left, left),
                         std::max(last.bottom, top + side),
                         std::max(last.right, left + side)};
    const size_t spread = std::max(grown.bottom - grown.top, grown.right - grown.left) - side;
    if (i > 0 && i - last.begin < most && spread <= mostSpread()) groups.back() = grown;
    else groups.push_back({i, i + 1, top, left, top + side, left + side});
  }
  return groups;
}

MultisliceWork sk_multislice::workFor(const Group &group, Workspace &workspace) const {
  const size_t waveFloats = 2 * model.side * model.side, widest = roundUp(model.side + mostSpread(), kernel.lanes);
  MultisliceWork work;
  work.spectra = workspace.spectra.reserve<float>(model.modes * waveFloats);
  work.exits = workspace.exits.reserve<float>(model.slices * model.modes * waveFloats);
  work.lines = workspace.lines.reserve<float>(7 * model.side * kernel.lanes);
  work.object = workspace.object.reserve<float>(2 * model.slices * widest * widest);
  work.sums = workspace.sums.reserve<float>(3 * model.slices * widest * widest);
  work.probeGradient = workspace.probeGradient.reserve<float>(model.modes * layout.probeFloats());
  work.backgroundGradient = workspace.backgroundGradient.reserve<float>(model.side * model.side);
  work.intensities = workspace.intensities.reserve<float>((model.side + 1) * model.side);
  work.blurred = model.spreading ? workspace.blurred.reserve<float>(waveFloats) : nullptr;
  work.boxRows = group.bottom - group.top;
  work.boxCols = roundUp(group.right - group.left, kernel.lanes);
  work.boxTop = group.top;
  work.boxLeft = std::min(group.left, model.objectCols - work.boxCols);
  return work;
}

void sk_multislice::takeTables() {
  const size_t pixels = model.side * model.side;
  float *const modes = probeStrips.reserve<float>(model.modes * layout.probeFloats());
  for (size_t mode = 0; mode < model.modes; mode++)
    layout.copyComplex(probe + 2 * mode * pixels, 2 * model.reach + 1, modes + mode * layout.probeFloats());
  model.probe = modes;
  model.background = layout.copyReal(background, backgroundStrips.reserve<float>(pixels));
  std::fill_n(probeSums.reserve<float>(model.modes * layout.probeFloats()), model.modes * layout.probeFloats(), 0.f);
  std::fill_n(backgroundSums.reserve<float>(pixels), pixels, 0.f);
}

void sk_multislice::commit(const MultisliceWork &work, bool isLast) {
  const size_t pixels = model.side * model.side;
  kernel.commitSums(model, work, objectGradient, illumination);
  const float *ofProbe = moveInto(probeSums, work.probeGradient, model.modes * layout.probeFloats());
  const float *const ofBackground = moveInto(backgroundSums, work.backgroundGradient, pixels);
  if (!isLast) return;
  layout.forEach(model.side, 1, [&](size_t index, size_t at) { backgroundGradient[index] += ofBackground[at]; });
  for (size_t mode = 0; mode < model.modes; mode++, ofProbe += layout.probeFloats()) {
    layout.forEach(2 * model.reach + 1, 2, [&](size_t index, size_t at) {
      probeGradient[2 * (mode * pixels + index)] += ofProbe[at];
      probeGradient[2 * (mode * pixels + index) + 1] += ofProbe[at + kernel.lanes];
    });
  }
}

void sk::poolSubpixels(const MultisliceModel &model, float *grid) {
  const MultisliceDetector &detector = model.detector;
  const size_t side = model.side, subpixels = detector.subpixels;
  float *const line = grid + side * side;
  const auto lineOf = [&](size_t subrow) {
    return grid + (subrow + side - detector.originRow + model.reach) % side * side;
  };
  const auto wrapped = [=](size_t col) { return col < side ? col : col - side; };
  for (size_t top = 0; top < detector.rows * subpixels; top += subpixels) {
    std::copy_n(lineOf(top), side, line);
    for (size_t part = 1; part < subpixels; part++) {
      const float *const more = lineOf(top + part);
#pragma omp simd
      for (size_t col = 0; col < side; col++) line[col] += more[col];
    }
    for (size_t col = 0, left = side - detector.originCol; col < detector.cols; col++, left += subpixels) {
      float sum = 0;
      for (size_t part = 0; part < subpixels; part++) sum += line[wrapped(left + part)];
      for (size_t part = 0; part < subpixels; part++) line[wrapped(left + part)] = sum;
    }
    for (size_t part = 0; part < subpixels; part++) std::copy_n(line, side, lineOf(top + part));
  }
}

sk_multislice *sk_multislice_create(sk_device *device, uint32_t side, uint32_t slices, uint32_t modes, uint32_t reach,
                                    uint32_t object_rows, uint32_t object_cols) {
  return handleOf([&] {
    require(slices > 0 && modes > 0 && reach < side / 2, "a multislice needs a slice, and a mode that fits its wave");
    require(object_cols % 16 == 0, "an object's width must be a multiple of 16");
    auto plan = std::make_unique<sk_multislice>(*device, side, reach);
    const StripLayout &layout = plan->layout;
    MultisliceModel &model = plan->model;
    model = {side, slices, modes, layout.probeStrips, reach, object_rows, object_cols, layout.stages};
    model.order = layout.order.data();
    model.orderOfLanes = layout.orderOfLanes.data();
    model.rowFrequencies = layout.rowFrequencies.data();
    model.colFrequencies = layout.colFrequencies.data();
    return plan.release();
  });
}

int32_t sk_multislice_set_propagator(sk_multislice *plan, const float *propagator) {
  return statusOf([&] {
    const size_t side = plan->model.side;
    float *const strips = plan->propagator.reserve<float>(2 * side * side);
    plan->layout.copyComplex(propagator, side, strips);
    for (size_t i = 0; i < 2 * side * side; i++) strips[i] /= float(side * side);
    plan->model.propagator = strips;
  });
}

int32_t sk_multislice_set_detector(sk_multislice *plan, uint32_t rows, uint32_t cols, uint32_t subpixels,
                                   uint32_t origin_row, uint32_t origin_col, int32_t dtype, const float *gains) {
  return statusOf([&] {
    const size_t side = plan->model.side, height = size_t(rows) * subpixels, width = size_t(cols) * subpixels;
    require(origin_row < height && origin_col < width && height <= side && width <= side && sizeOf(dtype) > 0,
            "a detector must hold its origin, and fit its wave");
    plan->model.detector = {rows, cols, subpixels, origin_row, origin_col, dtype};
    plan->model.gains = plan->layout.copyReal(gains, plan->gains.reserve<float>(side * side));
  });
}

int32_t sk_multislice_set_response(sk_multislice *plan, const float *darks, const float *levels) {
  return statusOf([&] {
    MultisliceModel &model = plan->model;
    model.darks = plan->layout.copyReal(darks, plan->darks.reserve<float>(model.side * model.side));
    model.saturation = levels[0];
    model.readFloor = levels[1];
    model.unsharedNoise = levels[2];
  });
}

int32_t sk_multislice_set_blur(sk_multislice *plan, const float *spreading, const float *sharpening) {
  return statusOf([&] {
    const size_t pixels = plan->model.side * plan->model.side;
    const auto keep = [=](const float *transfer, Scratch &room) {
      float *const kept = room.reserve<float>(pixels);
      for (size_t i = 0; i < pixels; i++) kept[i] = transfer[i] / float(pixels);
      return kept;
    };
    plan->model.sharpening = keep(sharpening, plan->sharpening);
    plan->model.spreading = keep(spreading, plan->spreading);
  });
}

int32_t sk_multislice_set_background(sk_multislice *plan, sk_buffer *background, sk_buffer *gradient) {
  return statusOf([&] {
    const size_t pixels = plan->model.side * plan->model.side;
    plan->backgroundGradient = gradient->as<float>(pixels);
    plan->background = background->as<float>(pixels);
  });
}

int32_t sk_multislice_set_state(sk_multislice *plan, sk_buffer *object, sk_buffer *probe, sk_buffer *object_gradient,
                                sk_buffer *illumination, sk_buffer *probe_gradient, sk_buffer *tallies) {
  return statusOf([&] {
    MultisliceModel &model = plan->model;
    const size_t voxels = model.slices * model.objectRows * model.objectCols;
    const size_t probeFloats = 2 * model.modes * model.side * model.side;
    model.object = object->as<float>(2 * voxels);
    plan->probe = probe->as<float>(probeFloats);
    plan->objectGradient = object_gradient->as<float>(2 * voxels);
    plan->illumination = illumination->as<float>(voxels);
    plan->probeGradient = probe_gradient->as<float>(probeFloats);
    plan->tallies = tallies;
  });
}

sk_job *sk_multislice_add(sk_multislice *plan, sk_buffer *counts, const double *given, uint32_t count, uint32_t first,
                          int32_t flags) {
  return handleOf([&] {
    const bool poisson = flags & 1, isLossOnly = flags & 2;
    MultisliceModel &model = plan->model;
    const StripLayout &layout = plan->layout;
    require(model.propagator && model.gains && model.darks && plan->tallies && plan->background,
            "a multislice was used before it was set up");
    const size_t frameBytes = model.detector.rows * model.detector.cols * sizeOf(model.detector.dtype);
    const uint8_t *const frames = counts->as<uint8_t>(count * frameBytes);
    float *const tallies = plan->tallies->as<float>(3 * (size_t(first) + count)) + 3 * size_t(first);
    std::vector<Placement> placements(count);
    std::copy_n(reinterpret_cast<const Placement *>(given), count, placements.begin());
    const std::vector<Group> groups = plan->groupsOf(placements);

    plan->takeTables();

    return plan->device.start(groups.size(), [=, &model, &layout](size_t item, unsigned worker) {
      Workspace &workspace = plan->workspaces[worker];
      const MultisliceWork work = plan->workFor(groups[item], workspace);
      float *const grid = workspace.counts.reserve<float>(model.side * model.side);
      plan->kernel.takeObject(model, work);
      for (size_t i = groups[item].begin; i < groups[item].end; i++) {
        const Placement &placement = placements[i];
        const size_t top = size_t(placement.corner[0]), left = size_t(placement.corner[1]);
        const size_t rolled = (left - work.boxLeft) % layout.lanes;
        layout.spreadCounts(model.detector, frames + i * frameBytes, grid);
        const Ramp shift =
            layout.shiftRamp(placement.shift, rolled, workspace.shiftRamp.reserve<float>(4 * model.side));
        const Ramp descan =
            layout.descanRamp(placement.descan, rolled, workspace.descanRamp.reserve<float>(4 * model.side));
        const MultislicePattern pattern = {
            top, left, shift, descan, grid, float(placement.exposure), float(placement.glow), poisson, isLossOnly};
        plan->kernel.addPattern(model, pattern, work, tallies + 3 * i);
      }
      if (isLossOnly) return void(std::fill_n(work.backgroundGradient, model.side * model.side, 0.f));
      plan->device.awaitEarlier(worker, 0);
      plan->commit(work, item + 1 == groups.size());
    });
  });
}

void sk_multislice_free(sk_multislice *plan) { delete plan; }
