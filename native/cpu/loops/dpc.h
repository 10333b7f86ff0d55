// Twins of the loops of the centre of mass, its rotation and its integral.
#pragma once

#include "values.h"

namespace sk::loops {

inline bool isPositive(double total) { return total > 0 && total < INFINITY; }
inline Index frequencyIndex(Index at, Index length) { return 2 * at < length ? at : at - length; }

inline void centreInto(Doubles out, Doubles moment, Doubles totals) {
  double sum = 0, frames = 0;
  for (Index at = 0; at < out.length; at++) {
    if (!isPositive(totals[at])) continue;
    sum += out[at] = moment[at] / totals[at];
    frames++;
  }
  const double mean = sum / frames;
  for (Index at = 0; at < out.length; at++)
    if (isPositive(totals[at])) out[at] -= mean;
}

inline void sumRows(Doubles sums, Doubles values, Doubles totals, Doubles taper, Index rows, Index cols) {
  for (Index row = 0; row < rows; row++) {
    double weights = 0, places = 0, squares = 0, level = 0, moment = 0;
    for (Index col = 0, at = row * cols; col < cols; col++, at++) {
      if (!isPositive(totals[at])) continue;
      const double weight = taper[row] * taper[rows + col];
      weights += weight;
      places += weight * col;
      squares += weight * col * col;
      level += weight * values[at];
      moment += weight * col * values[at];
    }
    Index to = 5 * row;
    for (double sum : {weights, places, squares, level, moment}) sums[to++] = sum;
  }
}

inline void fadeInto(Doubles out, Doubles image, Doubles taper, Index rows, Index cols) {
  const double height = double(rows), width = double(cols), middleRow = (height - 1) / 2, middleCol = (width - 1) / 2;
  double level = 0, down = 0, across = 0;
  for (Index row = 0, at = 0; row < rows; row++) {
    for (Index col = 0; col < cols; col++, at++) {
      level += image[at];
      down += image[at] * (row - middleRow);
      across += image[at] * (col - middleCol);
    }
  }
  level /= height * width;
  down *= rows > 1 ? 12 / (height * width * (height * height - 1)) : 0;
  across *= cols > 1 ? 12 / (height * width * (width * width - 1)) : 0;
  for (Index row = 0, at = 0; row < rows; row++) {
    const double start = level + down * (row - middleRow) - across * middleCol;
    for (Index col = 0; col < cols; col++, at++)
      out[2 * at] = (image[at] - start - across * col) * taper[row] * taper[rows + col];
  }
}

inline Index listStrongCells(Places cells, Doubles powers, Doubles packed, Index rows, Index cols, double least) {
  Index count = 0;
  for (Index row = 0; row < rows; row++) {
    const Index rowIndex = frequencyIndex(row, rows), mirrorRow = (rows - row) % rows * cols;
    if (2 * row == rows) continue;
    for (Index col = std::abs(rowIndex) <= 1 ? 2 : rowIndex > 0 ? 0 : 1; 2 * col < cols; col++) {
      const Index at = 2 * (row * cols + col), mirror = 2 * (mirrorRow + (col == 0 ? 0 : cols - col));
      const double own = packed[at] * packed[at] + packed[at + 1] * packed[at + 1];
      const double power = (own + packed[mirror] * packed[mirror] + packed[mirror + 1] * packed[mirror + 1]) / 2;
      if (!(power > least)) continue;
      cells[count] = int32_t(at / 2);
      powers[count++] = power;
    }
  }
  return count;
}

inline void sumCurls(Doubles sums, Doubles down, Doubles across, Index rows, Index cols, double aspect) {
  double curls = 0, divergences = 0, cross = 0;
  for (Index row = 1; row < rows - 1; row++) {
    for (Index at = row * cols + 1; at < (row + 1) * cols - 1; at++) {
      const double curl = across[at + cols] - across[at - cols] - (down[at + 1] - down[at - 1]) / aspect;
      const double divergence = down[at + cols] - down[at - cols] + (across[at + 1] - across[at - 1]) / aspect;
      curls += curl * curl;
      divergences += divergence * divergence;
      cross += curl * divergence;
    }
  }
  sums[0] = curls;
  sums[1] = divergences;
  sums[2] = cross;
}

inline void integrateSpectrum(Doubles spectrum, Doubles packed, Doubles acrossAt, Index rows) {
  const Index cols = acrossAt.length;
  for (Index row = 0; row < rows; row++) {
    const double down = double(frequencyIndex(row, rows)) / rows;
    const Index mirrorRow = (rows - row) % rows * cols;
    for (Index col = row == 0; col < cols; col++) {
      const double across = acrossAt[col];
      const Index at = 2 * (row * cols + col), mirror = 2 * (mirrorRow + (col == 0 ? 0 : cols - col));
      const double re = down * (packed[at] + packed[mirror]) + across * (packed[at + 1] + packed[mirror + 1]);
      const double im = down * (packed[at + 1] - packed[mirror + 1]) - across * (packed[at] - packed[mirror]);
      const double divisor = 4 * M_PI * (down * down + across * across);
      spectrum[at] = im / divisor;
      spectrum[at + 1] = -re / divisor;
    }
  }
}

}  // namespace sk::loops
