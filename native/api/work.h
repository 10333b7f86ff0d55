/* An analysis's own work for each frame of a pass. native/cpu/works/frame_work.h says how a kind of work registers itself;
 * adding one changes nothing here.
 *
 * Order      Create; set every parameter; give it to one pass; once that has finished, take the results; free.
 * Ownership  Work is freed after its pass. Parameters are copied.
 * Failure    Giving it to a pass fails with SK_BAD_ARGUMENT if a parameter is missing, unknown or of the wrong length. */
#pragma once
#include "pass.h"

SK_BEGIN

typedef struct sk_work sk_work;

int32_t sk_work_exists(const char *name);
/* `dtype`, that of its results, must be the one that it registered. */
sk_work *sk_work_create(const char *name, int32_t dtype);
int32_t sk_work_set(sk_work *work, const char *parameter, const double *values, uint64_t count);

/* The work's results, which are as many as the frame has pixels, replace each prepared frame. Comes after
 * sk_pass_set_window and before any sk_pass_want_. */
int32_t sk_pass_set_correction(sk_pass *pass, sk_work *work);
/* The first `summed` results of each frame are added up over all frames. The rest are a list of any length for the
 * frame's position, which no other frame may share. May be called many times. */
int32_t sk_pass_want_work(sk_pass *pass, sk_work *work, uint32_t summed);

/* double[summed]. */
int32_t sk_work_totals(sk_work *work, double *totals, uint32_t summed);
/* double[positions]: the length of each list. */
int32_t sk_work_lengths(sk_work *work, double *lengths, uint32_t positions);
/* Gives up the lists, one after another. */
int32_t sk_work_take_results(sk_work *work, uint8_t *destination, uint64_t bytes);
void sk_work_free(sk_work *work);

SK_END
