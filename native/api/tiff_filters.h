/* The filters that only TIFF has. Their numbers go on from those of sk_filter. */
#pragma once

#include "pass.h"

enum sk_tiff_filter {
  SK_BEFORE_TIFF = SK_FLOAT16,
  SK_PACKBITS,
  SK_LZW,
  SK_DIFFERENCES,       /* predictor 2; the parameter is twice the values in a row, plus 1 if they are big-endian */
  SK_FLOAT_DIFFERENCES, /* predictor 3, likewise */
  SK_SHORT_STRIP        /* an image's last strip, which stores only as many bytes as the parameter says */
};
