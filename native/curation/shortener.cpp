#include "curation/shortener.h"

#include <map>

namespace mm {
namespace {

// Steps that are walked in all trials for one proof, and again in taking the good ones.
constexpr int64_t TRIAL_FUEL = 20'000'000;

// Takes the reasons that make the proof shorter, the best first.
class Chooser {
 public:
  Chooser(Rewriting& proof, std::vector<Reason> reasons, int64_t& fuel)
      : size(proof.size_of(proof.tree())),
        proof_(proof),
        reasons_(std::move(reasons)),
        most_steps_(size.steps),
        fuel_(fuel) {}

  void improve() {
    count_parents();
    std::vector<Trial> trials;
    // A label costs its name only once, so it may pay in several places and in none alone.
    std::map<Id, std::map<uint32_t, std::pair<uint32_t, size_t>>> by_label;
    for (size_t n = 0; n < reasons_.size(); ++n) {
      if (!is_promising(reasons_[n])) continue;
      Rewriting::Size after = tried({n}, false);
      if (is_better(after)) trials.push_back({after.bytes, {n}});
      if (after.steps >= size.steps) continue;
      auto& best = by_label[reasons_[n].step.label]
                       .try_emplace(reasons_[n].place, after.bytes, n)
                       .first->second;
      best = std::min(best, {after.bytes, n});
    }
    for (const auto& [label, places] : by_label) {
      std::vector<size_t> all;
      for (const auto& [place, best] : places) all.push_back(best.second);
      if (all.size() < 2) continue;
      if (Rewriting::Size after = tried(all, false); is_better(after))
        trials.push_back({after.bytes, all});
    }
    std::sort(trials.begin(), trials.end());
    for (const auto& [bytes, chosen] : trials) tried(chosen, true);
  }

  Rewriting::Size size;

 private:
  using Trial = std::pair<uint32_t, std::vector<size_t>>;

  void count_parents() {
    parents_.assign(proof_.steps.size(), 0);
    parents_[proof_.root] = 1;
    for (std::vector<uint32_t> waiting{proof_.root}; !waiting.empty();) {
      uint32_t place = waiting.back();
      waiting.pop_back();
      for (uint32_t premise : proof_.steps[place].premises)
        if (!parents_[premise]++) waiting.push_back(premise);
    }
  }

  // It is for a step that is in use, and adds no step unless it may drop one.
  bool is_promising(const Reason& reason) const {
    const std::vector<uint32_t>&now = proof_.steps[reason.place].premises,
          &then = reason.step.premises;
    auto is_added = [&](uint32_t premise) { return !parents_[premise]; };
    auto is_dropped = [&](uint32_t premise) {
      return !std::count(then.begin(), then.end(), premise) &&
             parents_[premise] == uint32_t(std::count(now.begin(), now.end(), premise));
    };
    return parents_[reason.place] && (std::none_of(then.begin(), then.end(), is_added) ||
                                      std::any_of(now.begin(), now.end(), is_dropped));
  }

  bool is_better(Rewriting::Size other) const {
    return other.steps <= most_steps_ &&
           std::tie(other.bytes, other.steps) < std::tie(size.bytes, size.steps);
  }

  Rewriting::Size tried(const std::vector<size_t>& chosen, bool keeps_if_better) {
    if (fuel_ < (keeps_if_better ? -TRIAL_FUEL : 0)) return {};
    fuel_ -= size.steps;
    auto exchange = [&] {
      for (size_t n : chosen) std::swap(proof_.steps[reasons_[n].place], reasons_[n].step);
    };
    exchange();
    Rewriting::Size after = proof_.size_of(proof_.tree());
    if (keeps_if_better && is_better(after)) size = after;
    else exchange();
    return after;
  }

  Rewriting& proof_;
  std::vector<Reason> reasons_;
  std::vector<uint32_t> parents_;
  uint32_t most_steps_;
  int64_t& fuel_;
};

}  // namespace

Shortened Shortener::shorten(Id theorem, std::string_view proof) const {
  Shortened result{std::string(proof), {}};
  std::unordered_set<uint64_t> examined;
  Conventions::CitationFilter filter(conventions_, theorem);
  int64_t fuel = TRIAL_FUEL;
  for (bool goes_on = true; goes_on && fuel > 0;) {
    Rewriting rewriting(assertions_.library, theorem, result.proof);
    Chooser chooser(rewriting, other_reasons(rewriting, assertions_, filter, examined), fuel);
    if (result.size.bytes == NONE) result.size = chooser.size;
    chooser.improve();
    goes_on = std::tie(chooser.size.bytes, chooser.size.steps) <
              std::tie(result.size.bytes, result.size.steps);
    if (goes_on) result = {rewriting.text(), chooser.size};
  }
  return result;
}

}  // namespace mm
