// Updates the networks by batches of lessons: the layers by Adam, and the tables' rows by Adagrad.
// The weights that it reaches do not depend on the number of threads.
#pragma once

#include "learning/lessons.h"

namespace mm {

class Trainer {
 public:
  Trainer(Network& network, Course course, size_t threads);
  Trainer(const Trainer&) = delete;

  // The measures are from before the update.
  Measures update(const std::vector<Lesson>& lessons, float rate, uint32_t seed);
  Measures measure(const std::vector<Lesson>& lessons);

  // All that a resumed run needs beside the weights. It is to be restored after those.
  std::string state() const;
  void restore(std::string_view state);

 private:
  Measures study(const std::vector<Lesson>& lessons, uint32_t seed);
  template <size_t WIDTH>
  void update_table(SparseRows<WIDTH>& slopes, Table<WIDTH>& table, size_t number, float rate);
  void update_rules(float rate);
  void update_layers(float rate);

  Network& network_;
  const Course course_;
  const size_t threads_;
  // Each takes the same lessons of a batch, whichever thread does its work.
  std::vector<Gradient> lanes_;
  // The number of updates, Adam's two moments, and for each row its summed squared slopes.
  std::vector<float> state_;
};

}  // namespace mm
