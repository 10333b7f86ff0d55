/* For a function of your own that stemkit's `map` calls on each frame. Build it as a shared library; there is nothing
 * to link to. docs/recipes.md has an example in C and one in Rust.
 *
 * pixels      The corrected frame, row after row. It lasts only for the call.
 * parameters  The numbers that `map` was given, end to end in their order.
 * results     Zeros, to fill with the results that `map` was told of, end to end in their order.
 *
 * Return 0. Any other status becomes an error that names the position. Several threads call the function at once, in no
 * fixed order, so it must keep nothing between calls. It must not throw. */
#ifndef STEMKIT_MAP_H
#define STEMKIT_MAP_H

#include <stdint.h>

typedef struct {
  uint32_t rows, cols;
  uint32_t scan_row, scan_col;
  uint32_t parameter_count, result_count;
} stemkit_frame;

typedef int32_t stemkit_function(const double *pixels, const stemkit_frame *frame, const double *parameters,
                                 double *results);

#ifdef __cplusplus
#define STEMKIT_LINKAGE extern "C"
#else
#define STEMKIT_LINKAGE
#endif
#ifdef _WIN32
#define STEMKIT_EXPORT STEMKIT_LINKAGE __declspec(dllexport)
#else
#define STEMKIT_EXPORT STEMKIT_LINKAGE __attribute__((visibility("default")))
#endif

/* STEMKIT_FUNCTION(name) { ... } defines and exports one. */
#define STEMKIT_FUNCTION(name) \
  STEMKIT_EXPORT int32_t name(const double *pixels, const stemkit_frame *frame, const double *parameters, double *results)

#endif
