// Writes bitshuffle/LZ4 chunks that any reader of HDF5 filter 32008 takes.
#include <cstring>

#include "bitshuffle.h"
#include "../device/device.h"
#include "../device/dtype.h"
#include "../kernels/bit_matrix.h"

using namespace sk;

namespace {

constexpr size_t kBlockBytes = 8192;

uint8_t *putBigEndian(uint8_t *out, uint64_t value, size_t size) {
  while (size--) *out++ = uint8_t(value >> 8 * size);
  return out;
}

template <size_t size>
void shuffleBits(const uint8_t *elements, size_t count, uint8_t *planes) {
  memset(planes, 0, count * size);
  for (size_t at = 0; at < count / 8; at++) {
    for (size_t byte = 0; byte < size; byte++) {
      uint64_t bits = 0;
      for (size_t i = 0; i < 8; i++) bits |= uint64_t(elements[(8 * at + i) * size + byte]) << 8 * i;
      if (bits == 0) continue;
      bits = transposeBits(bits);
      for (size_t bit = 0; bit < 8; bit++) planes[(8 * byte + bit) * (count / 8) + at] = uint8_t(bits >> 8 * bit);
    }
  }
}

uint8_t *putLength(uint8_t *out, size_t length) {
  if (length < 15) return out;
  for (length -= 15; length >= 255; length -= 255) *out++ = 255;
  *out++ = uint8_t(length);
  return out;
}

// A distance of 0 ends the block.
uint8_t *putSequence(uint8_t *out, const uint8_t *literals, size_t count, size_t distance, size_t length) {
  *out++ = uint8_t(std::min<size_t>(count, 15) << 4 | (distance ? std::min<size_t>(length - 4, 15) : 0));
  out = static_cast<uint8_t *>(memcpy(putLength(out, count), literals, count)) + count;
  if (distance == 0) return out;
  *out++ = uint8_t(distance);
  *out++ = uint8_t(distance >> 8);
  return putLength(out, length - 4);
}

// Greedy. The format wants no match to start in the last 12 bytes, or to reach into the last 5.
uint8_t *compress(const uint8_t *in, size_t size, uint8_t *out) {
  uint16_t lastSeen[4096] = {};
  size_t anchor = 0;
  for (size_t at = 1, misses = 0; at + 12 <= size;) {
    const uint32_t word = load<uint32_t>(in + at);
    uint16_t &slot = lastSeen[word * 2654435761u >> 20];
    const size_t distance = at - slot;
    slot = uint16_t(at);
    if (load<uint32_t>(in + at - distance) != word) {
      at += 1 + misses++ / 64;
      continue;
    }
    size_t end = at + 4;
    while (end + 13 <= size && load<uint64_t>(in + end) == load<uint64_t>(in + end - distance)) end += 8;
    while (end + 5 < size && in[end] == in[end - distance]) end++;
    while (at > anchor && at > distance && in[at - 1] == in[at - 1 - distance]) at--;
    out = putSequence(out, in + anchor, at - anchor, distance, end - at);
    anchor = at = end;
    misses = 0;
  }
  return putSequence(out, in + anchor, size - anchor, 0, 0);
}

size_t encodeFrame(const uint8_t *frame, size_t frameBytes, size_t elementSize, uint8_t *const chunk) {
  const auto shuffle = elementSize == 1   ? shuffleBits<1>
                       : elementSize == 2 ? shuffleBits<2>
                       : elementSize == 4 ? shuffleBits<4>
                                          : shuffleBits<8>;
  uint8_t *out = putBigEndian(putBigEndian(chunk, frameBytes, 8), kBlockBytes, 4);
  uint8_t planes[kBlockBytes];
  size_t first = 0;
  for (size_t count; (count = blockElementsAt(first, frameBytes / elementSize, kBlockBytes / elementSize)) > 0;
       first += count) {
    shuffle(frame + first * elementSize, count, planes);
    uint8_t *const end = compress(planes, count * elementSize, out + 4);
    putBigEndian(out, size_t(end - out - 4), 4);
    out = end;
  }
  memcpy(out, frame + first * elementSize, frameBytes - first * elementSize);
  return size_t(out - chunk) + frameBytes - first * elementSize;
}

}  // namespace

uint64_t sk_encode_bound(uint64_t frame_bytes) {
  return 12 + frame_bytes + (frame_bytes / kBlockBytes + 1) * (kBlockBytes / 255 + 20);
}

sk_job *sk_encode(sk_device *device, sk_buffer *frames, uint32_t count, uint64_t frame_bytes, uint32_t element_size,
                  sk_buffer *out, sk_buffer *sizes) {
  return handleOf([&] {
    require(element_size > 0 && 8 % element_size == 0 && frame_bytes % element_size == 0,
            "the element size is out of range");
    const size_t bound = sk_encode_bound(frame_bytes);
    const uint8_t *const in = frames->as<uint8_t>(count * frame_bytes);
    uint8_t *const chunks = out->as<uint8_t>(count * bound);
    uint32_t *const lengths = sizes->as<uint32_t>(count);
    return device->start(count, [=](size_t i, unsigned) {
      lengths[i] = uint32_t(encodeFrame(in + i * frame_bytes, frame_bytes, element_size, chunks + i * bound));
    });
  });
}
