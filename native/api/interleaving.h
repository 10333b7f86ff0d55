/* Spectra of pixel images that lie all over a list, and not side by side. */
#pragma once
#include "spectra.h"

SK_BEGIN

/* Later transforms take one group of 8 pixel images in every `stride`, from their `first` on. It starts as 1. */
void sk_spectra_interleave(sk_spectra *spectra, uint32_t stride);

SK_END
