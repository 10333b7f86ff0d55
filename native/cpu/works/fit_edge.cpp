// The tuned version of fit-edge.ts, which explains the model and its constants.
#include <algorithm>
#include <array>
#include <cmath>

#include "frame_work.h"

namespace sk {
namespace {

constexpr int kPlaces = 8, kSlope = 1, kHeight = 3, kShift = 6, kOutline = 8, kMostTerms = 12;
constexpr int kMostSteps = 12, kMostTurns = 2;
constexpr double kBackground = 0.2, kLastStepPx = 0.1, kDoubtfulSlope = 0.25, kMostSlope = 1, kLeastSignificance = 4;
constexpr double kLeastPivot = 1e-12;

using Vector = std::array<double, kMostTerms>;
using Square = std::array<Vector, kMostTerms>;

struct Place {
  double row, col;
};

// In place, on the lower half. The diagonal is left as its reciprocal.
bool factorise(Square &matrix, int size) {
  for (int row = 0; row < size; row++) {
    for (int col = 0; col <= row; col++) {
      double rest = matrix[row][col];
      for (int k = 0; k < col; k++) rest -= matrix[row][k] * matrix[col][k];
      if (row == col && !(rest > kLeastPivot * std::abs(matrix[row][row]))) return false;
      matrix[row][col] = row == col ? 1 / std::sqrt(rest) : rest * matrix[col][col];
    }
  }
  return true;
}

Vector solveFactored(const Square &factor, Vector x, int size) {
  for (int row = 0; row < size; row++) {
    for (int k = 0; k < row; k++) x[row] -= factor[row][k] * x[k];
    x[row] *= factor[row][row];
  }
  for (int row = size - 1; row >= 0; row--) {
    for (int later = row + 1; later < size; later++) x[row] -= factor[later][row] * x[later];
    x[row] *= factor[row][row];
  }
  return x;
}

class FitEdge {
 public:
  using Value = float;

  explicit FitEdge(WorkSetup &setup)
      : rows(ptrdiff_t(setup.rows)),
        cols(ptrdiff_t(setup.cols)),
        outline(setup.array("outline", 4)),
        givenDark(setup.array("dark", setup.rows * setup.cols)),
        startRow(setup.array("startRow", setup.positions)),
        startCol(setup.array("startCol", setup.positions)),
        shading(setup.number("isShaded")),
        reach(2.5 * outline[1] + 2),
        termCount(setup.number("refinesOutline") ? kMostTerms : kOutline),
        dark(givenDark, givenDark + rows * cols),
        kept(kPlaces * kPlaces) {
    const double extent = outline[0] + std::hypot(outline[2], outline[3]) + reach + 1;
    require(outline[0] > 0 && outline[1] > 0 && extent < 8 * (rows + cols) + 16, "the disk's outline is out of range");
    const std::vector<double> &pairs = setup.array("spikes");
    for (size_t i = 0; i + 1 < pairs.size(); i += 2) {
      require(pairs[i + 1] >= 0 && pairs[i + 1] < rows * cols, "a spike is off the detector");
      spikes.emplace(size_t(pairs[i]), size_t(pairs[i + 1]));
    }
    most = int(std::ceil(extent));
    for (int row = -most; row <= most; row++) {
      for (int col = -most; col <= most; col++) {
        if (!(std::abs(fromRim(row, col).beyond) < reach + 0.75)) continue;
        ring.push_back({row, col});
        offsets.push_back(int32_t(row * cols + col));
      }
    }
    values.resize(ring.size());
  }

  void operator()(const float *frame, size_t position, std::vector<float> &results) {
    const Place start{startRow[position], startCol[position]};
    if (!(std::abs(start.row) + std::abs(start.col) < 1e6)) return;
    const auto [first, last] = spikes.equal_range(position);
    for (auto spike = first; spike != last; ++spike) dark[spike->second] = NAN;
    isGathered = false;
    if (!settle(frame, start, kDoubtfulSlope, results) && !settle(frame, approach(frame, start), kMostSlope, results) &&
        !settle(frame, start, kMostSlope, results))
      settle(frame, approach(frame, start, std::max(rows, cols)), kDoubtfulSlope, results);
    for (auto spike = first; spike != last; ++spike) dark[spike->second] = float(givenDark[spike->second]);
  }

 private:
  struct Bearing {
    double beyond, down, across, cos, sin;
  };

  // The weights, and then each term of the basis.
  struct Terms {
    std::vector<float> planes;
    Square normal;
  };

  Bearing fromRim(double row, double col) const {
    const double distance = std::max(std::sqrt(row * row + col * col), 1e-9);
    const double down = row / distance, across = col / distance;
    const double cos = down * down - across * across, sin = 2 * down * across;
    const double turn = 2 * (outline[3] * cos - outline[2] * sin) / outline[0];
    const double beyond = distance - outline[0] - outline[2] * cos - outline[3] * sin;
    return {beyond, down + turn * across, across - turn * down, cos, sin};
  }

  const Terms &termsAt(int rowPart, int colPart) {
    Terms &made = kept[(rowPart + kPlaces / 2) * kPlaces + colPart + kPlaces / 2];
    if (!made.planes.empty()) return made;
    const size_t count = ring.size();
    made.planes.resize((termCount + 1) * count);
    for (size_t i = 0; i < count; i++) {
      const double row = ring[i][0] - double(rowPart) / kPlaces, col = ring[i][1] - double(colPart) / kPlaces;
      const auto [beyond, down, across, cos, sin] = fromRim(row, col);
      const double x = beyond / outline[1];
      const double step = 1 / (1 + std::exp(std::clamp(x * (1.5958 + 0.07135 * x * x), -30.0, 30.0)));
      const double fall = step * (1 - step) * (1.5958 + 0.21405 * x * x) / outline[1];
      const double y = shading * row / outline[0], z = shading * col / outline[0];
      const Vector terms{1, y, z, step, step * y, step * z, fall * down, fall * across, fall, fall * x, fall * cos, fall * sin};
      const double weight = std::sqrt(std::clamp(reach - std::abs(beyond), 0.0, 1.0) / (step + kBackground));
      made.planes[i] = float(weight);
      for (int term = 0; term < termCount; term++) made.planes[(term + 1) * count + i] = float(weight * terms[term]);
    }
    for (int a = 0; a < termCount; a++) {
      for (int b = 0; b <= a; b++) {
        const float *const one = &made.planes[(a + 1) * count], *const other = &made.planes[(b + 1) * count];
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t i = 0; i < count; i++) sum += double(one[i]) * other[i];
        made.normal[a][b] = sum != 0 ? sum : a == b;
      }
    }
    return made;
  }

  void gather(const float *frame, ptrdiff_t top, ptrdiff_t left) {
    if (isGathered && top == gatheredTop && left == gatheredLeft) return;
    isGathered = true, gatheredTop = top, gatheredLeft = left;
    const size_t count = ring.size();
    float *const out = values.data();
    if (top >= most && left >= most && top + most < rows && left + most < cols) {
      const float *const lit = frame + top * cols + left, *const level = dark.data() + top * cols + left;
      for (size_t i = 0; i < count; i++) out[i] = lit[offsets[i]] - level[offsets[i]];
    } else {
      for (size_t i = 0; i < count; i++) {
        const ptrdiff_t row = top + ring[i][0], col = left + ring[i][1], at = row * cols + col;
        out[i] = row >= 0 && col >= 0 && row < rows && col < cols ? frame[at] - dark[at] : NAN;
      }
    }
    missing.clear();
    float total = 0;
#pragma omp simd reduction(+ : total)
    for (size_t i = 0; i < count; i++) total += out[i];
    if (std::isfinite(total)) return;
    for (size_t i = 0; i < count; i++)
      if (!std::isfinite(out[i])) out[i] = 0, missing.push_back(i);
  }

  // Returns the weighted values' sum of squares.
  double project(const Terms &made, Vector &right) const {
    const size_t count = ring.size();
    const float *const weights = made.planes.data(), *const in = values.data();
    float squares = 0;
    for (int first = 0; first < termCount; first += 4) {
      const float *const basis = weights + (first + 1) * count;
      float a = 0, b = 0, c = 0, d = 0;
      squares = 0;
#pragma omp simd reduction(+ : a, b, c, d, squares)
      for (size_t i = 0; i < count; i++) {
        const float value = weights[i] * in[i];
        a += value * basis[i];
        b += value * basis[count + i];
        c += value * basis[2 * count + i];
        d += value * basis[3 * count + i];
        squares += value * value;
      }
      right[first] = a, right[first + 1] = b, right[first + 2] = c, right[first + 3] = d;
    }
    return squares;
  }

  bool fitAt(const float *frame, Place place, Vector &terms, bool &isClear) {
    const auto top = ptrdiff_t(std::floor(place.row / kPlaces + 0.5));
    const auto left = ptrdiff_t(std::floor(place.col / kPlaces + 0.5));
    const Terms &made = termsAt(int(place.row - top * kPlaces), int(place.col - left * kPlaces));
    gather(frame, top, left);
    Square factor = made.normal;
    for (size_t i : missing) {
      for (int a = 0; a < termCount; a++) terms[a] = made.planes[(a + 1) * ring.size() + i];
      for (int a = 0; a < termCount; a++)
        for (int b = 0; b <= a; b++) factor[a][b] -= terms[a] * terms[b];
    }
    if (!factorise(factor, termCount)) return false;
    Vector right{};
    double misfit = project(made, right);
    terms = solveFactored(factor, right, termCount);
    const double height = terms[kHeight], clearance = height / factor[kHeight][kHeight];
    for (int term = 0; term < termCount; term++) misfit -= terms[term] * right[term], terms[term] /= height;
    isClear = clearance * clearance > kLeastSignificance * kLeastSignificance * misfit / ring.size();
    return height > 0 && std::isfinite(misfit);
  }

  bool settle(const float *frame, Place centre, double mostSlope, std::vector<float> &results) {
    Place last{0, 0};
    for (int turns = 0, step = 0; step < kMostSteps; step++) {
      const Place place{std::floor(centre.row * kPlaces + 0.5), std::floor(centre.col * kPlaces + 0.5)};
      Vector terms;
      bool isClear;
      if (!fitAt(frame, place, terms, isClear)) return false;
      const double length = std::sqrt(terms[kShift] * terms[kShift] + terms[kShift + 1] * terms[kShift + 1]);
      if (!std::isfinite(length)) return false;
      turns += last.row * terms[kShift] + last.col * terms[kShift + 1] < 0;
      last = {terms[kShift], terms[kShift + 1]};
      const bool isLate = turns >= kMostTurns;
      const double share = std::min(isLate ? 0.5 : 1, 2 * outline[1] / length);
      centre = {place.row / kPlaces + share * terms[kShift], place.col / kPlaces + share * terms[kShift + 1]};
      if (length > kLastStepPx + (isLate ? outline[1] / 2 : 0)) continue;
      if (!isClear || !(std::hypot(terms[kSlope], terms[kSlope + 1]) < mostSlope)) return false;
      results = {float(centre.row), float(centre.col)};
      results.insert(results.end(), terms.begin() + kOutline, terms.begin() + termCount);
      return true;
    }
    return false;
  }

  Place approach(const float *frame, Place centre, ptrdiff_t firstHalf = 0) const {
    for (int step = 0; step < kMostSteps; step++) {
      const auto half = std::max(ptrdiff_t(std::ceil(outline[0] + reach)), step == 0 ? firstHalf : 0);
      const auto top = ptrdiff_t(std::floor(centre.row + 0.5)), left = ptrdiff_t(std::floor(centre.col + 0.5));
      const int from = int(std::max<ptrdiff_t>(left - half, 0)), to = int(std::min(left + half + 1, cols));
      double mass = 0, down = 0, across = 0;
      for (ptrdiff_t row = std::max<ptrdiff_t>(top - half, 0); row < std::min(top + half + 1, rows); row++) {
        const float *const lit = frame + row * cols, *const level = dark.data() + row * cols;
        float sum = 0, moment = 0;
#pragma omp simd reduction(+ : sum, moment)
        for (int col = from; col < to; col++) {
          const float signal = lit[col] - level[col], value = signal > 0 ? signal : 0;
          sum += value;
          moment += value * float(col - int(left));
        }
        mass += sum, down += double(sum) * (row - top), across += moment;
      }
      if (!(mass > 0 && std::isfinite(mass + across))) break;
      centre = {top + down / mass, left + across / mass};
      if (std::hypot(down, across) < mass) break;
    }
    return centre;
  }

  const ptrdiff_t rows, cols;
  const double *const outline, *const givenDark, *const startRow, *const startCol;
  const double shading, reach;
  const int termCount;
  int most;
  std::vector<float> dark, values;
  std::vector<Terms> kept;
  std::multimap<size_t, size_t> spikes;
  std::vector<std::array<int, 2>> ring;
  std::vector<int32_t> offsets;
  std::vector<size_t> missing;
  bool isGathered = false;
  ptrdiff_t gatheredTop = 0, gatheredLeft = 0;
};

const RegisterWork<FitEdge> registered("fit-edge");

}  // namespace
}  // namespace sk
