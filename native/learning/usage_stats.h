// What the training proofs say of which assertions a theorem will need.
//
// A theorem is only ever told of proofs before it, so its own never gives it away in training.
#pragma once

#include <array>

#include "terms/library.h"

namespace mm {

// A mark is a small number that says something of a step. The networks have a weight for each.
constexpr uint32_t LEVELS = 16, PRIOR_MARKS = 7;

inline uint8_t capped(size_t count) { return uint8_t(std::min<size_t>(count, LEVELS - 1)); }
// 0, 1, 2 to 3, 4 to 7 and so on.
inline uint8_t magnitude(uint64_t count) { return capped(count ? 64 - __builtin_clzll(count) : 0); }

struct UsageStats {
  // Each training theorem, in order, with the assertions in its proof.
  using Proofs = std::vector<std::pair<Id, std::vector<Id>>>;

  UsageStats(const Library& library, const Proofs& proofs);

  // What its statement is compared by.
  std::vector<uint64_t> traits_of(Id assertion) const;
  float rarity(size_t assertions) const;

  const Library& library;
  // All of these go by statement. A name is a hash of a label, or of a variable's type.
  std::vector<uint64_t> names;
  std::vector<std::vector<Id>> cited, users, symbols;
  // For a syntax axiom, how many assertions have it.
  std::vector<uint32_t> spread;
  std::vector<float> lengths;
  std::unordered_map<uint64_t, std::vector<Id>> having;
};

// How each assertion before `horizon` stands to one theorem.
class Priors {
 public:
  struct Prior {
    std::array<uint8_t, PRIOR_MARKS> marks{};
    // A rough guess at its odds, by which wrong steps are drawn for training.
    float weight = 0;
  };

  Priors(const UsageStats& stats, Id theorem, Id horizon);
  const Prior& operator[](Id label);

 private:
  const UsageStats& stats_;
  Id horizon_;
  std::vector<Prior> priors_;
  std::vector<float> likeness_, votes_;
  std::vector<bool> is_own_symbol_;
};

}  // namespace mm
