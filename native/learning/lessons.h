// What the networks learn from, and their losses on it.
//
// A proof is replayed as a search would meet it: with work variables, with forward facts, and with
// the steps that the networks now like best as the wrong ones.
#pragma once

#include <random>

#include "learning/gradient.h"
#include "learning/scorer.h"

namespace mm {

struct Lesson {
  // A goal of a search, as the step and the place of each goal on the way to it, and its payoff.
  using Target = std::pair<std::vector<std::pair<std::string, uint32_t>>, float>;

  const UsageStats* stats;
  Id theorem, horizon;
  // Those of its proof's distinct steps that are replayed, and how many at the most.
  uint32_t first, end, most;
  // In place of the database's. It must be valid.
  std::optional<std::string> proof;
  std::vector<Target> targets;
};

// What a model is trained for.
enum class Course { PROVER, GENERATOR };

enum Measure { RELEVANCE, FIRST_LOOK, SELECTION, SUBSTITUTION, PAYOFF, RIGHT_FIRST, MEASURES };
// The sum of each, and its number of cases.
struct Measures {
  std::array<double, MEASURES> sums{}, counts{};

  void add(Measure measure, float amount) { sums[measure] += amount, ++counts[measure]; }
};

// Forward reasoning in training gets this much, as in the shortest searches.
constexpr int64_t LESSON_FUEL = 40'000;

void study_backward(const Network& network, const Lesson& lesson, uint32_t seed, Gradient& gradient,
                    Measures& measures);
// Which assertions a whole proof cites, for premise selection.
void study_premises(Scorer& scorer, const Precedent& proof, float weight, std::mt19937& rng,
                    Gradient& gradient, Measures& measures);
// A proof's steps as choices of what to do with a premise, for the generator of theorems.
void study_forward(const Network& network, const Lesson& lesson, uint32_t seed, Gradient& gradient,
                   Measures& measures);

// The slopes of the loss of a softmax where any of the right ones will do. It gives the loss.
float softmax_slopes(const std::vector<float>& log_probabilities, const std::vector<bool>& is_right,
                     std::vector<float>& slopes);

}  // namespace mm
