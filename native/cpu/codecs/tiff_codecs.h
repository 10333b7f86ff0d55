// TIFF's compressions and predictors, as in src/io/codecs. Each fills exactly `size` bytes or fails.
#pragma once

#include "decoder.h"
#include "../../api/tiff_filters.h"

namespace sk {

void decodePackBits(ByteRange in, uint8_t *out, size_t size);
void decodeLzw(ByteRange in, uint8_t *out, size_t size);
void undoDifferences(ByteRange in, uint32_t parameter, size_t elementSize, uint8_t *out, size_t size);
void undoFloatDifferences(ByteRange in, uint32_t parameter, size_t elementSize, uint8_t *out, size_t size);
void padStrip(ByteRange in, size_t storedBytes, uint8_t *out, size_t size);

}  // namespace sk
