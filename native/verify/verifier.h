// The one place that decides whether a Metamath proof holds.
#pragma once

#include <optional>
#include <set>

#include "verify/database.h"

namespace mm {

struct CheckResult {
  // Its line is within the answer.
  std::optional<Fault> fault;
  std::vector<Id> assertions;
  // The `$d` statements that the answer's dummy variables need.
  std::set<std::pair<Symbol, Symbol>> extra_disjoint;
};

// A proof of `theorem` in place of its own. Dummy variables are disjoint from all others.
CheckResult check_answer(const Database& db, Id theorem, std::string_view text);

// The first fault of each proof that has one, in the database's order.
std::vector<Fault> verify_all(const Database& db, unsigned threads);

}  // namespace mm
