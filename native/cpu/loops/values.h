// An array of the caller's, with every index checked.
#pragma once

#include <algorithm>
#include <cmath>

#include "../device/failure.h"

namespace sk::loops {

using Index = int64_t;

template <class T>
struct Values {
  T &operator[](Index i) const {
    if (uint64_t(i) >= uint64_t(length)) fail(SK_BAD_ARGUMENT, "an index lies outside its array");
    return data[i];
  }

  T *data;
  Index length;
};

using Doubles = Values<double>;
using Floats = Values<float>;
using Places = Values<int32_t>;
using Words = Values<uint32_t>;
using Flags = Values<uint8_t>;

}  // namespace sk::loops
