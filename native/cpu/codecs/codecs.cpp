// LZF, BloscLZ, byte shuffle, float16 and Fletcher-32, and the system's libdeflate, zlib and zstd. Those are
// loaded when first needed, so that the library builds and runs without them.
#include <cstring>
#include <initializer_list>

#include "decoder.h"
#include "../system/system.h"
#ifdef SK_LINKED_CODECS
#include "linked_codecs.h"
#endif

namespace sk {
namespace {

template <class Function>
Function *findFunction(const char *name, std::initializer_list<const char *> libraries) {
#ifdef SK_LINKED_CODECS
  if (void *address = linkedCodecFunction(name)) return reinterpret_cast<Function *>(address);
#endif
  for (const char *library : libraries)
    if (void *handle = openLibrary(library))
      if (void *address = findSymbol(handle, name)) return reinterpret_cast<Function *>(address);
  return nullptr;
}

// The first 8 bytes of a match, which repeat if it lies nearer than that. No branch depends on the distance.
inline uint64_t matchWord(const uint8_t *to, size_t distance) {
  static constexpr uint64_t kRepeats[9] = {0,
                                           0x0101010101010101,
                                           0x0001000100010001,
                                           0x0001000001000001,
                                           0x100000001,
                                           0x10000000001,
                                           0x1000000000001,
                                           0x100000000000001,
                                           1};
  const size_t period = distance < 8 ? distance : 8;
  uint64_t word;
  memcpy(&word, to - distance, 8);
  return (word & ~uint64_t(0) >> (64 - 8 * period)) * kRepeats[period];
}

// Where there is `room`, copies whole words and runs past the match's end.
inline void copyMatch(uint8_t *to, size_t distance, size_t length, size_t room) {
  const uint8_t *const from = to - distance;
  if (room < length + 16) {
    if (distance == 1) memset(to, *from, length);
    else
      for (size_t i = 0; i < length; i++) to[i] = from[i];
  } else if (length <= 8) {
    const uint64_t word = matchWord(to, distance);
    memcpy(to, &word, 8);
  } else if (distance >= 16) {
    memcpy(to, from, 16);
    if (length > 64 && distance >= length) memcpy(to, from, length);
    else
      for (size_t i = 16; i < length; i += 16) memcpy(to + i, from + i, 16);
  } else if (distance >= 8) {
    for (size_t i = 0; i < length; i += 8) memcpy(to + i, from + i, 8);
  } else if (distance == 1 && length > 64) {
    memset(to, *from, length);
  } else {
    // The word is stored at each multiple of its period that fits in a word.
    static constexpr uint8_t kSteps[8] = {0, 8, 8, 6, 8, 5, 6, 7};
    const uint64_t word = matchWord(to, distance);
    for (size_t i = 0; i < length; i += kSteps[distance]) memcpy(to + i, &word, 8);
  }
}

// False if libdeflate is not installed. It is two to three times as fast as zlib.
template <bool gzipWrapper>
bool inflateQuickly(ByteRange in, uint8_t *out, size_t size) {
  static const std::initializer_list<const char *> names = {"libdeflate.so.0", "libdeflate.0.dylib",
                                                            "/opt/homebrew/lib/libdeflate.0.dylib",
                                                            "/usr/local/lib/libdeflate.0.dylib"};
  static auto *const create = findFunction<void *()>("libdeflate_alloc_decompressor", names);
  static auto *const destroy = findFunction<void(void *)>("libdeflate_free_decompressor", names);
  static auto *const decompress =
      findFunction<int(void *, const void *, size_t, void *, size_t, size_t *)>(
          gzipWrapper ? "libdeflate_gzip_decompress" : "libdeflate_zlib_decompress", names);
  if (!create || !destroy || !decompress) return false;
  thread_local struct Context {
    void *handle = create();
    ~Context() { destroy(handle); }
  } context;
  if (!context.handle) throw std::bad_alloc();
  expectSound(decompress(context.handle, in.data, in.size, out, size, nullptr) == 0, "its gzip stream is damaged");
  return true;
}

// LZF and BloscLZ share their framing and differ in how a match is spelled.
template <class ReadMatch>
void decodeRuns(ByteRange in, uint8_t *out, size_t size, unsigned firstControlMask, ReadMatch readMatch) {
  ByteReader reader(in);
  size_t at = 0;
  for (unsigned mask = firstControlMask; reader.remaining() > 0; mask = 255) {
    const size_t control = reader.bigEndian(1) & mask;
    if (control < 32) {
      expectSound(control + 1 <= size - at, "it decodes to too many bytes");
      const uint8_t *const literals = reader.take(control + 1).data;
      if (size - at >= 32) memcpy(out + at, literals, 32);
      else memcpy(out + at, literals, control + 1);
      at += control + 1;
      continue;
    }
    size_t length = (control >> 5) + 2, distance = (control & 31) << 8;
    readMatch(reader, length, distance);
    expectSound(distance <= at && length <= size - at, "a match lies outside it");
    copyMatch(out + at, distance, length, size - at);
    at += length;
  }
  expectSound(at == size, "it decodes to too few bytes");
}

template <size_t elementSize>
void interleave(const uint8_t *__restrict in, uint8_t *__restrict out, size_t elements) {
  for (size_t i = 0; i < elements; i++)
    for (size_t byte = 0; byte < elementSize; byte++) out[i * elementSize + byte] = in[byte * elements + i];
}

}  // namespace

void decodeLzf(ByteRange in, uint8_t *out, size_t size) {
  decodeRuns(in, out, size, 255, [](ByteReader &reader, size_t &length, size_t &distance) {
    if (length == 9) length += reader.bigEndian(1);
    distance += reader.bigEndian(1) + 1;
  });
}

void decodeBloscLz(ByteRange in, uint8_t *out, size_t size) {
  decodeRuns(in, out, size, 31, [](ByteReader &reader, size_t &length, size_t &distance) {
    if (length == 9)
      for (size_t more = 255; more == 255; length += more) more = reader.bigEndian(1);
    distance += reader.bigEndian(1) + 1;
    if (distance == 8192) distance += reader.bigEndian(2);
  });
}

void decodeZlib(ByteRange in, uint8_t *out, size_t size) {
  if (inflateQuickly<false>(in, out, size)) return;
  using Uncompress = int(uint8_t *, unsigned long *, const uint8_t *, unsigned long);
  static auto *const uncompress = findFunction<Uncompress>("uncompress", {"libz.so.1", "libz.1.dylib"});
  if (!uncompress) fail(SK_UNSUPPORTED, "zlib is not installed");
  unsigned long written = size;
  expectSound(uncompress(out, &written, in.data, in.size) == 0 && written == size, "its gzip stream is damaged");
}

void decodeGzip(ByteRange in, uint8_t *out, size_t size) {
  if (!inflateQuickly<true>(in, out, size)) fail(SK_UNSUPPORTED, "libdeflate is not installed");
}

void decodeZstd(ByteRange in, uint8_t *out, size_t size) {
  static const std::initializer_list<const char *> names = {
      "libzstd.so.1", "libzstd.1.dylib", "/opt/homebrew/lib/libzstd.1.dylib", "/usr/local/lib/libzstd.1.dylib"};
  static auto *const create = findFunction<void *()>("ZSTD_createDCtx", names);
  static auto *const destroy = findFunction<size_t(void *)>("ZSTD_freeDCtx", names);
  static auto *const decompress =
      findFunction<size_t(void *, void *, size_t, const void *, size_t)>("ZSTD_decompressDCtx", names);
  if (!create || !destroy || !decompress) fail(SK_UNSUPPORTED, "libzstd is not installed");
  // A context costs more to make than a bitshuffle block does to decode.
  thread_local struct Context {
    void *handle = create();
    ~Context() { destroy(handle); }
  } context;
  if (!context.handle) throw std::bad_alloc();
  expectSound(decompress(context.handle, out, size, in.data, in.size) == size, "its zstd stream is damaged");
}

void unshuffleBytes(const uint8_t *in, size_t elementSize, uint8_t *out, size_t size) {
  const size_t elements = size / elementSize, whole = elements * elementSize;
  if (elementSize == 2) interleave<2>(in, out, elements);
  else if (elementSize == 4) interleave<4>(in, out, elements);
  else if (elementSize == 8) interleave<8>(in, out, elements);
  else
    for (size_t i = 0; i < whole; i++) out[i] = in[i % elementSize * elements + i / elementSize];
  memcpy(out + whole, in + whole, size - whole);
}

// Without branches, so that it is vectorised, and without denormal floats, which are slow.
void widenFloat16(ByteRange in, bool bigEndian, uint8_t *out, size_t size) {
  expectSound(2 * in.size == size, "it has the wrong size");
  for (size_t i = 0; i < size / 4; i++) {
    uint16_t half;
    memcpy(&half, in.data + 2 * i, 2);
    if (bigEndian) half = uint16_t(half << 8 | half >> 8);
    const int32_t magnitude = half & 0x7fff;
    const float small = float(magnitude) * 0x1p-24f;
    uint32_t smallBits;
    memcpy(&smallBits, &small, 4);
    const uint32_t rebias = magnitude >= 0x7c00 ? 255 - 31 : 127 - 15, isSmall = -uint32_t(magnitude < 0x400);
    const uint32_t normalBits = (uint32_t(magnitude) << 13) + (rebias << 23);
    const uint32_t bits = (smallBits & isSmall) | (normalBits & ~isSmall) | uint32_t(half & 0x8000) << 16;
    memcpy(out + 4 * i, &bits, 4);
  }
}

ByteRange checkFletcher32(ByteRange in) {
  expectSound(in.size >= 4, "it ends early");
  ByteReader reader(in);
  const ByteRange body = reader.take(in.size - 4);
  uint64_t low = 0, high = 0;
  for (size_t at = 0; at < body.size; at += 2) {
    low += body.data[at] << 8 | (at + 1 < body.size ? body.data[at + 1] : 0);
    high += low;
    if (at % 65536 == 0) low %= 65535, high %= 65535;
  }
  const uint32_t stored = reader.littleEndian32();
  expectSound(low % 65535 == (stored & 65535) % 65535 && high % 65535 == (stored >> 16) % 65535,
              "its checksum is wrong");
  return body;
}

}  // namespace sk

int32_t sk_device_decodes(sk_device *, int32_t filter, uint32_t parameter) {
  enum { kBloscSnappy = 3, kBloscZlib, kBloscZstd };
  const auto installed = [](auto decode) {
    uint8_t byte = 0;
    return sk::attempt([&] { decode({&byte, 1}, &byte, 1); }).status != SK_UNSUPPORTED;
  };
  const bool blosc = filter == SK_BLOSC;
  if (filter == SK_DEFLATE || (blosc && parameter == kBloscZlib)) return installed(sk::decodeZlib);
  if (filter == SK_GZIP_MEMBER) return installed(sk::decodeGzip);
  if (filter == SK_ZSTD || filter == SK_BITSHUFFLE_ZSTD || (blosc && parameter == kBloscZstd))
    return installed(sk::decodeZstd);
  return !(blosc && parameter == kBloscSnappy);
}
