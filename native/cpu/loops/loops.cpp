// Finds a twinned loop by its name, and hands it its arguments. It is compiled without fused multiply-adds, so that it
// rounds as TypeScript does.
#include <cstring>
#include <tuple>

#include "arrays.h"
#include "beam.h"
#include "detector.h"
#include "display.h"
#include "dpc.h"
#include "resample.h"
#include "lattice.h"

using namespace sk;
using namespace sk::loops;

namespace {

struct Arguments {
  void take(double &number) { number = *numbers++; }

  void take(Index &whole) {
    require(std::abs(*numbers) < 0x1p31, "a size is out of range");
    whole = Index(*numbers++);
  }

  template <class T>
  void take(Values<T> &values) {
    require(*numbers >= 0 && *numbers < 0x1p53 && (*arrays || *numbers == 0), "an array is missing");
    values = {static_cast<T *>(*arrays++), Index(*numbers++) / Index(sizeof(T))};
  }

  const double *numbers;
  size_t count;
  void *const *arrays;
};

template <class Result, class... Parameters>
double call(Result (*loop)(Parameters...), Arguments arguments) {
  require(arguments.count == sizeof...(Parameters), "a loop was given the wrong number of arguments");
  std::tuple<Parameters...> values;
  std::apply([&](auto &...each) { (arguments.take(each), ...); }, values);
  if constexpr (std::is_void_v<Result>) return std::apply(loop, values), 0;
  else return double(std::apply(loop, values));
}

struct Twin {
  const char *name;
  double (*run)(Arguments);
};

#define TWIN(loop)                                                   \
  Twin {                                                             \
    #loop, [](Arguments arguments) { return call(loop, arguments); } \
  }

const Twin kTwins[] = {
    TWIN(resampleInto),
    TWIN(combineInto), TWIN(sumOfPowers),     TWIN(copySpaced), TWIN(centreInto),        TWIN(sumRows),
    TWIN(fadeInto),    TWIN(listStrongCells), TWIN(sumCurls),   TWIN(integrateSpectrum),
    TWIN(joinHalves),  TWIN(addHalves),       TWIN(listUnsound), TWIN(listUncleared),    TWIN(findBright),
    TWIN(sumCells),    TWIN(listJumps),       TWIN(copyOutside), TWIN(indexColours),     TWIN(paintWheel),
    TWIN(splitIntoHalves), TWIN(filterInto),   TWIN(takeGradient), TWIN(listRidges),     TWIN(missRings),
    TWIN(addRay),      TWIN(slopesOfSquares), TWIN(voteAlongSlopes), TWIN(numberRings),  TWIN(sortIntoRings),
    TWIN(splitFound),  TWIN(addToMap),        TWIN(fitPatterns), TWIN(listCentres),
    TWIN(coverDisk),   TWIN(listFreeCells),   TWIN(addOverRuns), TWIN(cutAbout),
    TWIN(placeOrigins), TWIN(respondOver),    TWIN(sumBins), TWIN(listDepartures),
};

}  // namespace

int32_t sk_loop(const char *name, double *numbers, uint32_t count, void *a, void *b, void *c, void *d, void *e) {
  return statusOf([&] {
    const auto twin =
        std::find_if(std::begin(kTwins), std::end(kTwins), [&](const Twin &each) { return !strcmp(each.name, name); });
    require(twin != std::end(kTwins), "there is no such loop");
    void *const arrays[] = {a, b, c, d, e};
    numbers[0] = twin->run({numbers, count, arrays});
  });
}
