// Random choices. The standard distributions differ from one library to the next.
#pragma once

#include <random>

#include "learning/layers.h"

namespace mm {

// From 0 to 1, and neither.
inline float uniform(std::mt19937& rng) { return (float(rng() >> 9) + 0.5f) / float(1 << 23); }

template <class T>
void shuffle(std::vector<T>& items, std::mt19937& rng) {
  for (size_t n = items.size(); n > 1; --n) std::swap(items[n - 1], items[rng() % n]);
}

// A place, by the softmax of the scores.
inline size_t draw(std::vector<float> scores, std::mt19937& rng) {
  normalise(scores);
  float left = uniform(rng);
  size_t n = 0;
  while (n + 1 < scores.size() && (left -= std::exp(scores[n])) > 0) ++n;
  return n;
}

// Priority sampling: offers places to `take` until it has taken `count`, those with high
// log-weights nearly always. A place's boost is minus the log of its chance, which makes a sum over
// the sample unbiased. It gives what a log-weight must reach to have no boost.
template <class Take>
float sample(const std::vector<float>& log_weights, size_t count, std::mt19937& rng,
             const Take& take) {
  std::vector<std::pair<float, uint32_t>> priorities;
  priorities.reserve(log_weights.size());
  for (float weight : log_weights)
    priorities.emplace_back(weight - std::log(uniform(rng)), uint32_t(priorities.size()));
  std::make_heap(priorities.begin(), priorities.end());
  for (; !priorities.empty() && count; priorities.pop_back()) {
    std::pop_heap(priorities.begin(), priorities.end());
    count -= take(priorities.back().second);
  }
  return priorities.empty() ? -INFINITY : priorities[0].first;
}

}  // namespace mm
