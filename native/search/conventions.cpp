#include "search/conventions.h"

#include <algorithm>

#include "verify/proof_reading.h"

namespace mm {
namespace {

std::vector<Id> cited_by(const Database& db, Id theorem) {
  std::vector<Step> steps;
  read_proof(db, theorem, db.statements.at(theorem).proof, steps);
  return assertions_among(db, std::move(steps));
}

}  // namespace

Conventions::Conventions(const Database& db, const std::vector<Dependency>& dependencies,
                         const std::vector<Id>& discouraged, std::vector<Id> mathboxes)
    : db_(db),
      dependencies_(dependencies),
      is_discouraged_(db.statements.size()),
      mathboxes_(std::move(mathboxes)),
      words_(dependencies.size() / 64 + 1),
      bits_(words_ * db.statements.size()) {
  for (Id id : discouraged) is_discouraged_.at(id) = true;
  for (size_t n = 0; n < dependencies.size(); ++n)
    bits_.at(dependencies[n].label * words_ + n / 64) |= uint64_t(1) << n % 64;
  for (Id id = 0; id < db.statements.size(); ++id)
    if (db.statements[id].kind == 'p')
      for (Id cited : cited_by(db, id))
        for (size_t n = 0; n < words_; ++n) bits_[id * words_ + n] |= rests_on(cited)[n];
}

Conventions::CitationFilter::CitationFilter(const Conventions& conventions, Id theorem)
    : conventions_(conventions),
      theorem_(theorem),
      cited_(cited_by(conventions.db_, theorem)),
      forbidden_(conventions.words_) {
  auto next =
      std::upper_bound(conventions.mathboxes_.begin(), conventions.mathboxes_.end(), theorem);
  own_mathbox_ = next == conventions.mathboxes_.begin() ? NONE : next[-1];
  for (size_t n = 0; n < conventions.dependencies_.size(); ++n)
    if (theorem <= conventions.dependencies_[n].last) forbidden_[n / 64] |= uint64_t(1) << n % 64;
  for (size_t n = 0; n < forbidden_.size(); ++n) forbidden_[n] &= ~conventions.rests_on(theorem)[n];
}

bool Conventions::CitationFilter::allows(Id assertion) const {
  if (assertion >= theorem_) return false;
  bool is_foreign =
      own_mathbox_ != NONE && assertion >= conventions_.mathboxes_[0] && assertion < own_mathbox_;
  if (is_foreign || conventions_.is_discouraged_[assertion])
    return std::binary_search(cited_.begin(), cited_.end(), assertion);
  uint64_t gained = 0;
  for (size_t n = 0; n < forbidden_.size(); ++n)
    gained |= forbidden_[n] & conventions_.rests_on(assertion)[n];
  return !gained;
}

}  // namespace mm
