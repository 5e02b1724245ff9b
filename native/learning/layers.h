// Vectors, and the few sums that the networks are made of, forward and backward.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <vector>

#include "learning/features.h"

namespace mm {

constexpr size_t FEATURES = 1 << 16;

template <size_t N>
using Vector = std::array<float, N>;
// A row for each input.
template <size_t INPUTS, size_t OUTPUTS>
using Matrix = std::array<Vector<OUTPUTS>, INPUTS>;
template <size_t N>
using Table = Matrix<FEATURES, N>;

// The compiler may not reorder a sum of floats, so the lanes are spelled out.
typedef float Lanes __attribute__((vector_size(16), aligned(4), may_alias));
inline Lanes* lanes_of(float* floats) { return reinterpret_cast<Lanes*>(floats); }
inline const Lanes* lanes_of(const float* floats) { return reinterpret_cast<const Lanes*>(floats); }

template <size_t N>
void add_scaled(Vector<N>& sum, float scale, const Vector<N>& row) {
  static_assert(N % 4 == 0);
#pragma GCC unroll 8
  for (size_t n = 0; n < N / 4; ++n) lanes_of(sum.data())[n] += scale * lanes_of(row.data())[n];
}

template <size_t N>
float dot(const Vector<N>& a, const Vector<N>& b) {
  static_assert(N % 16 == 0);
  const Lanes *x = lanes_of(a.data()), *y = lanes_of(b.data());
  Lanes first{}, second{}, third{}, fourth{};
#pragma GCC unroll 4
  for (size_t n = 0; n < N / 4; n += 4) {
    first += x[n] * y[n], second += x[n + 1] * y[n + 1];
    third += x[n + 2] * y[n + 2], fourth += x[n + 3] * y[n + 3];
  }
  Lanes sum = first + second + (third + fourth);
  return sum[0] + sum[1] + (sum[2] + sum[3]);
}

// 32 outputs at a time, which stay in registers.
template <size_t N>
void add_rows(Vector<N>& sum, const Vector<N>* const* rows, const float* scales, size_t count) {
  static_assert(N % 32 == 0);
  for (size_t first = 0; first < N; first += 32) {
    Lanes part[8] = {};
    for (size_t n = 0; n < count; ++n) {
      const Lanes* row = lanes_of(rows[n]->data() + first);
#pragma GCC unroll 8
      for (size_t k = 0; k < 8; ++k) part[k] += scales[n] * row[k];
    }
#pragma GCC unroll 8
    for (size_t k = 0; k < 8; ++k) lanes_of(sum.data() + first)[k] += part[k];
  }
}

template <size_t I, size_t O>
void add_product(Vector<O>& sum, const Vector<I>& input, const Matrix<I, O>& weights) {
  const Vector<O>* rows[I];
  float scales[I];
  size_t count = 0;
  for (size_t n = 0; n < I; ++n) {
    rows[count] = &weights[n], scales[count] = input[n];
    count += input[n] != 0;
  }
  add_rows(sum, rows, scales, count);
}

// From the slope of a product's output to those of its weights and its input. An input of 0 is
// taken for a unit that is off, and gets none.
template <size_t I, size_t O>
void add_slopes(const Vector<O>& slope, const Vector<I>& input, const Matrix<I, O>& weights,
                Matrix<I, O>& of_weights, Vector<I>& of_input) {
  for (size_t n = 0; n < I; ++n)
    if (input[n] != 0) {
      add_scaled(of_weights[n], input[n], slope);
      of_input[n] += dot(weights[n], slope);
    }
}

template <size_t N>
size_t size_of(const Bag<N>& bag) {
  return size_t(std::find(bag.begin(), bag.end(), 0) - bag.begin());
}

template <size_t N, size_t WIDTH>
Vector<WIDTH> embed(const Bag<N>& bag, const Table<WIDTH>& table) {
  const Vector<WIDTH>* rows[N];
  float scales[N];
  size_t count = size_of(bag);
  std::fill_n(scales, N, 1 / std::sqrt(float(std::max<size_t>(count, 1))));
  for (size_t n = 0; n < count; ++n) {
    rows[n] = &table[bag[n]];
    for (size_t k = 0; k < WIDTH; k += 16) __builtin_prefetch(rows[n]->data() + k);
  }
  Vector<WIDTH> sum{};
  add_rows(sum, rows, scales, count);
  return sum;
}

template <size_t N>
void rectify(Vector<N>& units) {
  for (float& unit : units) unit = unit > 0 ? unit : 0;
}

template <size_t N>
void keep_where_on(Vector<N>& slope, const Vector<N>& units) {
  for (size_t n = 0; n < N; ++n) slope[n] = units[n] > 0 ? slope[n] : 0;
}

// Turns scores into log-probabilities, and gives what it took off.
inline float normalise(std::vector<float>& scores) {
  float top = *std::max_element(scores.begin(), scores.end()), sum = 0;
  for (float score : scores) sum += std::exp(score - top);
  float total = top + std::log(sum);
  for (float& score : scores) score -= total;
  return total;
}

inline float cross_entropy(float logit, float target) {
  return std::max(logit, 0.0f) - logit * target + std::log1p(std::exp(-std::abs(logit)));
}

inline float odds_of(float logit) { return 1 / (1 + std::exp(-logit)); }

}  // namespace mm
