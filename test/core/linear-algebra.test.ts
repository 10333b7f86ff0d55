import { expect, test } from "bun:test";
import { eigenvalues, inverse, invertPositive, LeastSquares, multiply } from "../../src/core/linear-algebra.ts";

const near = (values) => values.map((value) => expect.closeTo(value, 12));

test("a 2 × 2 matrix has its inverse and its eigenvalues", () => {
  expect(multiply(inverse([4, 1, 2, 3]), [4, 1, 2, 3])).toEqual(near([1, 0, 0, 1]));
  expect(eigenvalues([4, 1, 2, 3])).toEqual([2, 5]);
  expect(eigenvalues([-1, 2, 2, -1])).toEqual([-3, 1]);
});

test("a positive-definite matrix is inverted from its lower half, and no other is", () => {
  expect(invertPositive([[2], [-1, 2], [0, -1, 2]]).flat()).toEqual(
    near([3, 2, 1, 2, 4, 2, 1, 2, 3].map((n) => n / 4)),
  );
  expect(invertPositive([[1], [2, 1]])).toBeUndefined();
});

test("least squares weighs its equations, and gives no plane through points on a line", () => {
  const level = new LeastSquares(1);
  level.add([1], 2, 3);
  level.add([1], 6);
  expect(level.solve()).toEqual(near([3]));
  const plane = new LeastSquares(3);
  for (const along of [0.1, 0.7, 1.3, 2.9]) plane.add([along, 3 * along, 1], 2 * along + 5);
  expect(plane.solve()).toBeUndefined();
  plane.add([0, 1, 1], 5);
  expect(plane.solve()).toEqual(near([2, 0, 5]));
});
