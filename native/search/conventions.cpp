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

Customs::Customs(const Database& db, const std::vector<Ground>& grounds,
                 const std::vector<Id>& discouraged, std::vector<Id> mathboxes)
    : db_(db),
      grounds_(grounds),
      is_discouraged_(db.statements.size()),
      mathboxes_(std::move(mathboxes)),
      words_(grounds.size() / 64 + 1),
      bits_(words_ * db.statements.size()) {
  for (Id id : discouraged) is_discouraged_.at(id) = true;
  for (size_t n = 0; n < grounds.size(); ++n)
    bits_.at(grounds[n].label * words_ + n / 64) |= uint64_t(1) << n % 64;
  for (Id id = 0; id < db.statements.size(); ++id)
    if (db.statements[id].kind == 'p')
      for (Id cited : cited_by(db, id))
        for (size_t n = 0; n < words_; ++n) bits_[id * words_ + n] |= rests_on(cited)[n];
}

Customs::Permit::Permit(const Customs& customs, Id theorem)
    : customs_(customs),
      theorem_(theorem),
      cited_(cited_by(customs.db_, theorem)),
      forbidden_(customs.words_) {
  auto next = std::upper_bound(customs.mathboxes_.begin(), customs.mathboxes_.end(), theorem);
  own_mathbox_ = next == customs.mathboxes_.begin() ? NONE : next[-1];
  for (size_t n = 0; n < customs.grounds_.size(); ++n)
    if (theorem <= customs.grounds_[n].last) forbidden_[n / 64] |= uint64_t(1) << n % 64;
  for (size_t n = 0; n < forbidden_.size(); ++n) forbidden_[n] &= ~customs.rests_on(theorem)[n];
}

bool Customs::Permit::allows(Id assertion) const {
  if (assertion >= theorem_) return false;
  bool is_foreign =
      own_mathbox_ != NONE && assertion >= customs_.mathboxes_[0] && assertion < own_mathbox_;
  if (is_foreign || customs_.is_discouraged_[assertion])
    return std::binary_search(cited_.begin(), cited_.end(), assertion);
  uint64_t gained = 0;
  for (size_t n = 0; n < forbidden_.size(); ++n)
    gained |= forbidden_[n] & customs_.rests_on(assertion)[n];
  return !gained;
}

}  // namespace mm
