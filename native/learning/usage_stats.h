// What the training proofs say of which assertions a theorem will need.
//
// A theorem is only ever told of proofs before it, so its own never gives it away in training.
#pragma once

#include <array>

#include "terms/library.h"

namespace mm {

// A mark is a small number that says something of a step. The networks have a weight for each.
constexpr uint32_t LEVELS = 16, PRIOR_MARKS = 11;

inline uint8_t capped(size_t count) { return uint8_t(std::min<size_t>(count, LEVELS - 1)); }
// 0, 1, 2 to 3, 4 to 7 and so on.
inline uint8_t magnitude(uint64_t count) { return capped(count ? 64 - __builtin_clzll(count) : 0); }
inline uint8_t level_of(float amount) {
  return amount > 0 ? uint8_t(std::min<float>(amount, LEVELS - 1)) : 0;
}

struct UsageStats {
  // Each training theorem, in order, with the assertions in its proof.
  using Proofs = std::vector<std::pair<Id, std::vector<Id>>>;

  UsageStats(const Library& library, const Proofs& proofs);

  // What its statement is compared by.
  std::vector<uint64_t> traits_of(Id assertion) const;
  float rarity(size_t assertions) const;
  bool is_rare(Id symbol) const { return spread[symbol] * 16 < names.size(); }

  const Library& library;
  // All of these go by statement. A name is a hash of a label, or of a variable's type.
  std::vector<uint64_t> names;
  std::vector<std::vector<Id>> cited, users, symbols;
  // The rarest of its rare symbols, in its whole statement and in its conclusion, or NONE.
  std::vector<Id> topics, concluded_topics;
  // Its operations with their signs, alone and as each stands in another, by their numbers.
  std::vector<std::vector<uint32_t>> phrases;
  std::vector<float> phrase_rarities;
  // For a syntax axiom, how many assertions have it, and which training theorems.
  std::vector<uint32_t> spread;
  std::vector<std::vector<Id>> holders;
  std::vector<float> lengths;
  std::unordered_map<uint64_t, std::vector<Id>> having;
};

// How each assertion before `horizon` stands to one theorem.
class Priors {
 public:
  struct Prior {
    std::array<uint8_t, PRIOR_MARKS> marks{};
    // A rough guess at its odds.
    float weight = 0;
  };

  Priors(const UsageStats& stats, Id theorem, Id horizon);
  const Prior& operator[](Id label);
  // Whether it is recent, or of a topic that the theorem or a proof like its own has.
  bool is_near(Id label) const;
  float likeness(Id label) const { return likeness_[label]; }

  // The earlier training theorems whose statements are most like its own, the likest first.
  std::vector<Id> neighbours;

 private:
  void find_neighbours(Id theorem);
  void count_company(Id theorem);

  const UsageStats& stats_;
  Id horizon_;
  std::vector<Prior> priors_;
  std::vector<float> likeness_, votes_, company_;
  std::vector<bool> is_own_symbol_, is_near_symbol_, is_own_phrase_;
  std::vector<Term> given_;
};

}  // namespace mm
