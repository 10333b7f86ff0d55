// The C interface of spectra: checks its arguments, copies them, and shares the work out.
#include <atomic>
#include <cmath>

#include "../../api/interleaving.h"
#include "../device/device.h"
#include "../device/dtype.h"
#include "fft_plan.h"

using namespace sk;

struct sk_spectra {
  sk_spectra(sk_device &device, uint32_t rows, uint32_t cols, const uint32_t *list, uint32_t count, uint32_t capacity)
      : device(device),
        alongRow(cols),
        alongColumn(rows),
        scratch(device.threads),
        storage(roundUp(count, kTile) * ceilDiv(capacity, kLanes) * sizeof(Lanes)),
        view{reinterpret_cast<Lanes *>(storage.data), count, ceilDiv(capacity, kLanes), 0},
        entryRows(count),
        entryFrequencies(count) {
    for (uint32_t i = 0; i < count; i++) {
      const uint32_t frequency = list[i];
      require(frequency / cols < rows && frequency % cols <= cols / 2, "a frequency lies outside the half plane");
      columnStarts.resize(std::max<size_t>(columnStarts.size(), frequency % cols + 2));
      columnStarts[frequency % cols + 1]++;
    }
    for (size_t col = 1; col < columnStarts.size(); col++) columnStarts[col] += columnStarts[col - 1];
    std::vector<uint32_t> next = columnStarts;
    for (uint32_t i = 0; i < count; i++) {
      const uint32_t entry = next[list[i] % cols]++;
      entryRows[entry] = list[i] / cols;
      entryFrequencies[entry] = i;
    }
  }

  sk_device &device;
  FftTables alongRow, alongColumn;
  std::vector<Scratch> scratch;
  sk_buffer storage;
  SpectraView view;
  size_t stride = 1;
  std::vector<uint32_t> columnStarts{0}, entryRows, entryFrequencies;
};

namespace {

// Spare lanes repeat the last pair, so that they open no aperture of their own.
std::vector<Lanes> pairsToLanes(const float *pairs, size_t count) {
  std::vector<Lanes> groups(ceilDiv(count, kLanes));
  for (size_t i = 0; i < groups.size() * kLanes; i++) {
    groups[i / kLanes].first[i % kLanes] = pairs[2 * std::min(i, count - 1)];
    groups[i / kLanes].second[i % kLanes] = pairs[2 * std::min(i, count - 1) + 1];
  }
  return groups;
}

struct OverlapInputs {
  OverlapInputs(const sk_spectra &spectra, const float *pixelPairs, const int32_t *sourceList, const float *qPairs,
                size_t qPoints, const float *probeList, size_t probeCount, bool normalise)
      : pixels(pairsToLanes(pixelPairs, spectra.view.pixelImages)),
        sources(sourceList, sourceList + qPoints),
        q(qPairs, qPairs + 2 * qPoints),
        probes(probeList, probeList + probeCount * kProbeFloats),
        work{spectra.view, pixels.data(), qPoints, sources.data(), q.data(), normalise} {
    for (int32_t source : sources)
      require(size_t(source < 0 ? ~source : source) < spectra.view.frequencies, "a q point has no frequency");
  }

  std::vector<Lanes> pixels;
  std::vector<int32_t> sources;
  std::vector<float> q, probes;
  OverlapWork work;
};

struct PhaseSums {
  PhaseSums(size_t rows, size_t cols, size_t groups, unsigned threads)
      : alongRow(cols),
        alongColumn(rows),
        columnUsed(cols),
        byThread(threads),
        squaresByGroup(groups),
        groupsLeft(groups) {}

  void merge(double *out, size_t cells) const {
    for (size_t cell = 0; cell < cells; cell++) {
      int64_t sum = 0;
      for (const std::vector<int64_t> &sums : byThread) sum += sums.empty() ? 0 : sums[cell];
      out[cell] = std::ldexp(double(sum), -kPhaseBits);
    }
    for (double squares : squaresByGroup) out[cells] += squares;
  }

  FftTables alongRow, alongColumn;
  std::vector<int32_t> cells;
  std::vector<uint8_t> columnUsed;
  std::vector<std::vector<int64_t>> byThread;
  std::vector<double> squaresByGroup;
  std::atomic<size_t> groupsLeft;
};

}  // namespace

sk_spectra *sk_spectra_create(sk_device *device, uint32_t rows, uint32_t cols, const uint32_t *frequencies,
                              uint32_t frequency_count, uint32_t capacity) {
  return handleOf([&] {
    require(rows > 0 && cols > 0 && capacity > 0, "spectra need a shape and a capacity");
    return new sk_spectra(*device, rows, cols, frequencies, frequency_count, capacity);
  });
}

void sk_spectra_interleave(sk_spectra *spectra, uint32_t stride) { spectra->stride = std::max(1u, stride); }

sk_job *sk_spectra_transform(sk_spectra *spectra, sk_buffer *pixelImages, uint32_t image_count, int32_t dtype,
                             uint32_t first, uint32_t count, const float *offsets, const float *taper) {
  return handleOf([&] {
    const size_t rows = spectra->alongColumn.plan.length, cols = spectra->alongRow.plan.length;
    require(dtype == SK_U8 || dtype == SK_U16 || dtype == SK_F32, "pixel images of that dtype cannot be transformed");
    const size_t gap = spectra->stride - 1, end = first + size_t(count) + (count ? (count - 1) / kLanes * gap * kLanes : 0);
    require(first % kLanes == 0 && end <= image_count && count <= spectra->view.groupCapacity * kLanes,
            "the pixel images are out of range");
    const void *const values =
        pixelImages->as<uint8_t>(sk_pixel_images_bytes(&spectra->device, uint32_t(rows * cols), image_count, dtype));
    std::vector<float> offsetCopy(offsets, offsets + count), taperCopy(taper, taper + rows + cols);
    offsetCopy.resize(roundUp(count, kLanes));
    spectra->view.pixelImages = count;
    return spectra->device.start(ceilDiv(count, kLanes), [=](size_t group, unsigned thread) {
      const TransformWork work{spectra->view,
                               &spectra->alongRow.plan,
                               &spectra->alongColumn.plan,
                               spectra->columnStarts.size() - 1,
                               spectra->columnStarts.data(),
                               spectra->entryRows.data(),
                               spectra->entryFrequencies.data(),
                               values,
                               dtype,
                               ceilDiv(image_count, kLanes),
                               first / kLanes + group * gap,
                               offsetCopy.data(),
                               taperCopy.data()};
      spectra->device.kernels.transformGroup(work, group,
                                             spectra->scratch[thread].reserve<Lanes>(transformScratch(work)));
    });
  });
}

int32_t sk_spectra_read(sk_spectra *spectra, uint32_t frequency, float *destination) {
  return statusOf([&] {
    require(frequency < spectra->view.frequencies, "there is no such frequency");
    for (size_t pixelImage = 0; pixelImage < spectra->view.pixelImages; pixelImage++) {
      const Lanes &values = spectrumAt(spectra->view, pixelImage / kLanes, frequency);
      destination[2 * pixelImage] = values.first[pixelImage % kLanes];
      destination[2 * pixelImage + 1] = values.second[pixelImage % kLanes];
    }
  });
}

sk_job *sk_spectra_power(sk_spectra *spectra, sk_buffer *out) {
  return handleOf([&] {
    double *const sums = out->as<double>(spectra->view.frequencies);
    return spectra->device.start(ceilDiv(spectra->view.frequencies, kTile), [=](size_t tile, unsigned) {
      spectra->device.kernels.powerTile(spectra->view, tile, sums);
    });
  });
}

sk_job *sk_spectra_shifted_sum(sk_spectra *spectra, const float *shifts, const int32_t *sources, const float *q,
                               uint32_t qPoints, sk_buffer *out) {
  return handleOf([&] {
    double *const sums = out->as<double>(size_t(2) * qPoints);
    const auto inputs = std::make_shared<OverlapInputs>(*spectra, shifts, sources, q, qPoints, nullptr, 0, false);
    return spectra->device.start(ceilDiv(qPoints, kTile), [=](size_t tile, unsigned) {
      spectra->device.kernels.shiftedSumTile(inputs->work, tile, sums);
    });
  });
}

sk_job *sk_spectra_overlap(sk_spectra *spectra, const float *pixels, const int32_t *sources, const float *q,
                           uint32_t qPoints, const float *probes, uint32_t probe_count, int32_t normalise,
                           sk_buffer *out) {
  return handleOf([&] {
    double *const sums = out->as<double>(size_t(4) * qPoints * probe_count);
    const auto inputs =
        std::make_shared<OverlapInputs>(*spectra, pixels, sources, q, qPoints, probes, probe_count, normalise);
    // Probes take turns on one tile, so that its spectra are fetched from memory once.
    return spectra->device.start(ceilDiv(qPoints, kTile) * probe_count, [=](size_t item, unsigned) {
      const size_t probe = item % probe_count;
      spectra->device.kernels.overlapTile(inputs->work, &inputs->probes[probe * kProbeFloats], item / probe_count,
                                          sums + 4 * probe * qPoints);
    });
  });
}

sk_job *sk_spectra_phase_moments(sk_spectra *spectra, const float *pixels, const int32_t *sources, const float *q,
                                 const int32_t *cells, uint32_t qPoints, const float *probe, const float *level,
                                 uint64_t rows, uint64_t cols, sk_buffer *out) {
  return handleOf([&] {
    const size_t size = size_t(rows) * cols, groups = ceilDiv(spectra->view.pixelImages, kLanes);
    require(size > 0 && (rows | cols | size) < 1 << 30, "the grid is out of range");
    double *const moments = out->as<double>(size + 1);
    const auto inputs = std::make_shared<OverlapInputs>(*spectra, pixels, sources, q, qPoints, probe, 1, true);
    const auto sums = std::make_shared<PhaseSums>(rows, cols, groups, spectra->device.threads);
    for (size_t i = 0; i < 2 * size_t(qPoints); i++) {
      require(size_t(cells[i]) < size || (i % 2 && cells[i] == -1), "a q point lies outside the grid");
      sums->cells.push_back(cells[i] < 0 ? -1 : int32_t(cells[i] % cols * (rows + kLinePadding) + cells[i] / cols));
      if (cells[i] >= 0) sums->columnUsed[cells[i] % cols] = 1;
    }
    const PhaseWork work{inputs->work,
                         inputs->probes.data(),
                         &sums->alongRow.plan,
                         &sums->alongColumn.plan,
                         sums->cells.data(),
                         sums->columnUsed.data(),
                         *level};
    return spectra->device.start(groups, [spectra, inputs, sums, work, moments, size](size_t group, unsigned thread) {
      sums->byThread[thread].resize(size);
      Lanes *const scratch = spectra->scratch[thread].reserve<Lanes>(phaseScratch(work));
      sums->squaresByGroup[group] =
          spectra->device.kernels.phaseGroup(work, group, scratch, sums->byThread[thread].data());
      if (--sums->groupsLeft == 0) sums->merge(moments, size);
    });
  });
}

void sk_spectra_free(sk_spectra *spectra) { delete spectra; }
