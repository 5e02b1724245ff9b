// Training examples. A proof is replayed with no substitutions, so its goals are a search's.
#pragma once

#include <random>

#include "learning/candidates.h"
#include "terms/deduction.h"

namespace mm {

constexpr size_t CANDIDATES = 24;

// Python reads these as an array of records.
struct Example {
  GoalFeatures features;
  Bag<6> pieces[PIECES];
  // The right one is first. A hypothesis is 0.
  Id labels[CANDIDATES];
  // What a drawn label's score is raised by, to stand for those that were not drawn.
  float boosts[CANDIDATES];
  Marks marks[CANDIDATES];
  // Below 0 where there is nothing to learn of it.
  float payoff;
  uint8_t label_count, has_right_label, piece_count, right_piece;
};

class ExampleBuilder {
 public:
  ExampleBuilder(const UsageStats& stats, Environment& environment, Id horizon, uint32_t seed);

  // Up to `most` steps of a valid proof, and for some a goal that a wrong step leads to.
  void add_proof(std::string_view proof, size_t most, float wrong_share);
  // Its steps as choices of what to do with a premise, for the generator of theorems.
  void add_forward(std::string_view proof, size_t most);
  void add_payoff(Term goal, float payoff);

  std::vector<Example> examples;

 private:
  // A goal, and the step of the proof for each of its formulas.
  struct Job {
    Term goal;
    std::vector<uint32_t> steps;
  };

  template <class Look>
  bool begin(const std::vector<Id>& labels, Id right, float payoff, const Look& look);
  bool begin_backward(const std::vector<Id>& labels, Id right, float payoff);
  void add_pieces(const LogicalStep& step, const std::vector<size_t>& variables);
  void add_wrong_step(Term goal);
  void follow(Job job, const std::vector<LogicalStep>& steps, std::vector<uint32_t>& roots,
              float wrong_share);

  CandidateFinder finder_;
  std::mt19937 rng_;
  std::vector<Id> drawn_;
  size_t added_ = 0;
};

// From 0 to 1, and neither. The standard distributions differ from one library to the next.
inline float uniform(std::mt19937& rng) { return (float(rng() >> 9) + 0.5f) / float(1 << 23); }

template <class T>
void shuffle(std::vector<T>& items, std::mt19937& rng) {
  for (size_t n = items.size(); n > 1; --n) std::swap(items[n - 1], items[rng() % n]);
}

}  // namespace mm
