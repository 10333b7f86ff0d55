// Our FFT and decoders beside the libraries that could replace them, on one thread, with equal outputs checked.
// It prints the rows of a table, from the least CPU time of calls that take turns.
#include <blosc.h>
#include <liblzf/lzf.h>

#define POCKETFFT_NO_MULTITHREADING
#define POCKETFFT_CACHE_SIZE 16
#include <pocketfft_hdronly.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <functional>
#include <random>

#include "../../native/cpu/codecs/decoder.h"

namespace {

using Work = std::function<void()>;

void insist(bool holds, const std::string &title) {
  if (holds) return;
  fprintf(stderr, "%s: the outputs differ\n", title.c_str());
  exit(1);
}

double millisecondsOf(const Work &work) {
  const clock_t began = clock();
  work();
  return 1e3 * double(clock() - began) / CLOCKS_PER_SEC;
}

void compare(const std::string &title, const char *library, const Work &ours, const Work &theirs) {
  double oursMs = INFINITY, theirsMs = INFINITY;
  for (int round = 0; round < 7; round++) {
    oursMs = std::min(oursMs, millisecondsOf(ours));
    theirsMs = std::min(theirsMs, millisecondsOf(theirs));
  }
  printf("| %s | %.3g ms | %s | %.3g ms | %.1f |\n", title.c_str(), oursMs, library, theirsMs, theirsMs / oursMs);
}

std::string squareOf(size_t side) { return std::to_string(side) + "²"; }

void compareImage(sk_device *device, size_t side) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  std::vector<std::complex<double>> ours(side * side);
  for (auto &value : ours) value = {normal(random), normal(random)};
  auto theirs = ours;
  const pocketfft::stride_t strides{ptrdiff_t(16 * side), 16};
  const std::string title = "FFT of a complex float64 image, " + squareOf(side);
  compare(
      title, "pocketfft", [&] { sk_image_fft(device, reinterpret_cast<double *>(ours.data()), side, side, 0); },
      [&] { pocketfft::c2c({side, side}, strides, strides, {0, 1}, true, theirs.data(), theirs.data(), 1.0); });
  // Both have been transformed equally often.
  double error = 0, size = 0;
  for (size_t i = 0; i < ours.size(); i++) {
    error += std::norm(ours[i] - theirs[i]);
    size += std::norm(theirs[i]);
  }
  insist(error < 1e-26 * size, title);
}

// As in ptychography: the half spectra of eight detector pixels' images, which lie as [position][pixel].
void compareSpectra(sk_device *device, size_t side) {
  constexpr size_t kImages = 8;
  const size_t half = side / 2 + 1;
  std::mt19937 random(2);
  std::normal_distribution<float> normal;
  std::vector<float> images(side * side * kImages), offsets(kImages), taper(2 * side, 1);
  for (float &value : images) value = normal(random);
  std::vector<uint32_t> frequencies;
  for (size_t col = 0; col < half; col++)
    for (size_t row = 0; row < side; row++) frequencies.push_back(row * side + col);
  sk_buffer *const buffer = sk_buffer_create(device, sk_pixel_images_bytes(device, side * side, kImages, SK_F32));
  sk_buffer_write(buffer, 0, 4 * images.size(), images.data());
  sk_spectra *const spectra = sk_spectra_create(device, side, side, frequencies.data(), frequencies.size(), kImages);

  std::vector<std::complex<float>> theirs(side * half * kImages);
  const pocketfft::stride_t in{ptrdiff_t(4 * kImages * side), 4 * kImages, 4};
  const pocketfft::stride_t out{ptrdiff_t(8 * kImages * half), 8 * kImages, 8};
  const std::string title = "FFTs of 8 real float32 images, " + squareOf(side);
  compare(
      title, "pocketfft",
      [&] {
        sk_job *job = sk_spectra_transform(spectra, buffer, kImages, SK_F32, 0, kImages, offsets.data(), taper.data());
        while (sk_job_wait(job, 1000) == SK_PENDING) continue;
        sk_job_free(job);
      },
      [&] { pocketfft::r2c({side, side, kImages}, in, out, {0, 1}, true, images.data(), theirs.data(), 1.f); });
  for (size_t entry = 0; entry < frequencies.size(); entry++) {
    std::complex<float> ours[kImages];
    sk_spectra_read(spectra, entry, reinterpret_cast<float *>(ours));
    for (size_t image = 0; image < kImages; image++)
      insist(std::abs(ours[image] - theirs[(entry % side * half + entry / side) * kImages + image]) < 4e-6 * side,
             title);
  }
  sk_spectra_free(spectra);
  sk_buffer_free(buffer);
}

using Frame = std::vector<uint16_t>;
using Bytes = std::vector<uint8_t>;
constexpr size_t kSide = 192, kFrameBytes = 2 * kSide * kSide, kFrames = 64;

// Poisson counts of a bright disk on a faint ground.
std::vector<Frame> framesOf(double countsPerPixel) {
  std::mt19937 random(3);
  std::poisson_distribution<uint16_t> bright(countsPerPixel), dark(countsPerPixel / 50);
  std::vector<Frame> frames(kFrames, Frame(kSide * kSide));
  for (Frame &frame : frames)
    for (size_t at = 0; at < frame.size(); at++)
      frame[at] = std::hypot(at / kSide - kSide / 2., at % kSide - kSide / 2.) < 53 ? bright(random) : dark(random);
  return frames;
}

void compareDecoders(sk_device *device, const std::string &title, const char *library, uint32_t filter,
                     const std::vector<Frame> &frames, const std::function<size_t(const Frame &, Bytes &)> &encode,
                     const std::function<void(sk::ByteRange, Frame &)> &decode) {
  std::vector<Bytes> stored(kFrames, Bytes(2 * kFrameBytes));
  std::vector<sk::ByteRange> chunks;
  for (size_t i = 0; i < kFrames; i++) chunks.push_back({stored[i].data(), encode(frames[i], stored[i])});
  sk::ChunkDecoder decoder(device->kernels);
  const std::vector<sk::Filter> filters{{filter, 0}};
  const auto ours = [&](sk::ByteRange chunk) { return decoder.decode(chunk, filters, 0, 2, kFrameBytes); };
  Frame theirs(kSide * kSide);
  for (size_t i = 0; i < kFrames; i++) {
    decode(chunks[i], theirs);
    insist(theirs == frames[i] && memcmp(ours(chunks[i]), theirs.data(), kFrameBytes) == 0, title);
  }
  compare(
      title, library,
      [&] {
        for (sk::ByteRange chunk : chunks) ours(chunk);
      },
      [&] {
        for (sk::ByteRange chunk : chunks) decode(chunk, theirs);
      });
}

void compareCodecs(sk_device *device, int countsPerPixel) {
  const std::vector<Frame> frames = framesOf(countsPerPixel);
  const std::string data = ", 64 frames of 192², " + std::to_string(countsPerPixel) + " counts a pixel";
  compareDecoders(
      device, "LZF" + data, "liblzf", SK_LZF, frames,
      [](const Frame &frame, Bytes &out) { return lzf_compress(frame.data(), kFrameBytes, out.data(), out.size()); },
      [](sk::ByteRange chunk, Frame &out) { lzf_decompress(chunk.data, chunk.size, out.data(), kFrameBytes); });
  const std::pair<const char *, int> settings[] = {
      {"blosclz", BLOSC_SHUFFLE}, {"lz4", BLOSC_SHUFFLE}, {"lz4", BLOSC_BITSHUFFLE}, {"zstd", BLOSC_SHUFFLE}};
  for (const auto &setting : settings) {
    const char *const codec = setting.first;
    const int shuffle = setting.second;
    compareDecoders(
        device, std::string("Blosc, ") + codec + (shuffle == BLOSC_SHUFFLE ? ", shuffle" : ", bitshuffle") + data,
        "c-blosc", SK_BLOSC, frames,
        [&](const Frame &frame, Bytes &out) {
          return blosc_compress_ctx(5, shuffle, 2, kFrameBytes, frame.data(), out.data(), out.size(), codec, 0, 1);
        },
        [](sk::ByteRange chunk, Frame &out) { blosc_decompress_ctx(chunk.data, out.data(), kFrameBytes, 1); });
  }
}

}  // namespace

int main() {
  sk_device *const device = sk_device_open(1, "");
  puts("| Work | stemkit | Library | Its time | Times as fast |\n| --- | --- | --- | --- | --- |");
  for (size_t side : {256, 257, 1000, 1019, 1021, 1024, 1028}) compareImage(device, side);
  for (size_t side : {251, 256, 257, 263, 500, 509, 512}) compareSpectra(device, side);
  for (int countsPerPixel : {8, 800}) compareCodecs(device, countsPerPixel);
  sk_device_free(device);
}
