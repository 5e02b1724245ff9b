#include "learning/training_examples.h"

#include <cmath>
#include <numeric>

namespace mm {
namespace {

// A search never gets this far with one goal, so its formulas are taken up one by one.
constexpr size_t MOST_FORMULAS = 10, MOST_STEPS_IN_A_ROW = 16, LARGEST_FORMULA = 400;
constexpr int64_t FUEL = 1'000'000;

}  // namespace

ExampleBuilder::ExampleBuilder(const UsageStats& stats, Environment& environment, Id horizon,
                               uint32_t seed)
    : finder_(stats, environment, horizon, 0), rng_(seed) {}

// Wrong labels are drawn by priority sampling, whose boosts make the softmax's sum unbiased.
template <class Look>
bool ExampleBuilder::begin(const std::vector<Id>& labels, Id right, float payoff,
                           const Look& look) {
  Example example{};
  example.features = finder_.featurizer.features_of(finder_.formulas, finder_.focus);
  example.payoff = payoff;
  drawn_.clear();
  auto take = [&](Id label) {
    std::optional<Marks> marks = look(label);
    if (!marks) return false;
    example.labels[drawn_.size()] = finder_.state.db.statements[label].kind == 'e' ? 0 : label;
    example.marks[drawn_.size()] = *marks;
    drawn_.push_back(label);
    return true;
  };
  if ((example.has_right_label = right != NONE) && !take(right)) return false;
  auto weight_of = [&](Id label) {
    const Rule& rule = finder_.state.library.rules[label];
    float size = rule.conclusion == NONE ? 1 : float(finder_.state.terms[rule.conclusion].size);
    return finder_.priors[label].weight * std::min(size + 1, 10.0f);
  };
  std::vector<std::pair<float, Id>> priorities;
  for (Id label : labels)
    if (label != right) priorities.emplace_back(weight_of(label) / uniform(rng_), label);
  std::make_heap(priorities.begin(), priorities.end());
  for (; !priorities.empty() && drawn_.size() < CANDIDATES; priorities.pop_back()) {
    std::pop_heap(priorities.begin(), priorities.end());
    take(priorities.back().second);
  }
  for (size_t n = example.has_right_label; n < drawn_.size() && !priorities.empty(); ++n)
    example.boosts[n] = std::max(0.0f, std::log(priorities[0].first / weight_of(drawn_[n])));
  if ((example.label_count = uint8_t(drawn_.size()))) examples.push_back(example);
  return example.label_count;
}

bool ExampleBuilder::begin_backward(const std::vector<Id>& labels, Id right, float payoff) {
  bool can_end = false;
  bool is_made = begin(labels, right, payoff, [&](Id label) -> std::optional<Marks> {
    std::optional<CandidateFinder::Outcome> outcome = finder_.look(label);
    if (!outcome) return std::nullopt;
    // A search takes such a step without asking, so it is no wrong one.
    can_end |= !outcome->left;
    return outcome->left || label == right ? std::optional(outcome->marks) : std::nullopt;
  });
  if (is_made && can_end) examples.back().payoff = -1;
  return is_made;
}

void ExampleBuilder::add_pieces(const LogicalStep& step, const std::vector<size_t>& variables) {
  if (variables.empty()) return;
  Example& example = examples.back();
  size_t variable = variables[rng_() % variables.size()];
  for (const Piece& piece :
       finder_.featurizer.pieces_for(finder_.formulas[finder_.focus].term, step.label, variable)) {
    if (piece.term == step.values[variable]) example.right_piece = example.piece_count;
    example.pieces[example.piece_count++] = piece.features;
  }
}

void ExampleBuilder::add_payoff(Term goal, float payoff) try {
  const std::vector<Id>& labels = finder_.visit(goal);
  if (finder_.closer() == NONE) begin_backward(labels, NONE, payoff);
} catch (OutOfFuel&) {
}

void ExampleBuilder::add_wrong_step(Term goal) {
  if (drawn_.size() < 2) return;
  // Those that were drawn first are the likelier.
  size_t place = 1 + size_t(std::pow(uniform(rng_), 2.0f) * float(drawn_.size() - 1));
  auto left = finder_.environment.apply(goal, finder_.step_of(drawn_[place], nullptr));
  if (left && !left->empty()) add_payoff((*left)[rng_() % left->size()], 0);
}

void ExampleBuilder::follow(Job first, const std::vector<LogicalStep>& steps,
                            std::vector<uint32_t>& roots, float wrong_share) {
  size_t in_a_row = 0;
  for (std::vector<Job> jobs{std::move(first)}; !jobs.empty();) {
    Job job = std::move(jobs.back());
    jobs.pop_back();
    const std::vector<Id>& labels = finder_.visit(job.goal);
    if (finder_.closer() != NONE) continue;
    const LogicalStep& step = steps[job.steps[finder_.focus]];
    std::string text = finder_.step_of(step.label, nullptr);
    ++in_a_row;
    if (finder_.state.may_use(step.label) && begin_backward(labels, step.label, 1)) {
      ++added_;
      add_pieces(step, finder_.open_variables(step.label));
      if (uniform(rng_) < wrong_share) add_wrong_step(job.goal);
    }
    job.steps.insert(job.steps.end(), step.premises.begin(), step.premises.end());
    for (Environment::Part& part : finder_.environment.parts_after(job.goal, text)) {
      for (uint32_t& origin : part.origins) origin = job.steps[origin];
      if (finder_.state.terms[part.goal].is_open && part.origins.size() <= MOST_FORMULAS &&
          in_a_row < MOST_STEPS_IN_A_ROW)
        jobs.push_back({part.goal, part.origins});
      else roots.insert(roots.end(), part.origins.begin(), part.origins.end());
    }
  }
}

void ExampleBuilder::add_proof(std::string_view proof, size_t most, float wrong_share) {
  ProofState& state = finder_.state;
  std::vector<LogicalStep> steps = logical_steps(state.library, state.theorem, proof, state.terms);
  if (steps.empty()) return;
  // Of a long proof, the small parts are most like what a search can prove.
  std::vector<uint32_t> sizes(steps.size(), 1), roots;
  for (uint32_t n = 0; n < steps.size(); ++n)
    for (uint32_t premise : steps[n].premises)
      sizes[n] = std::min(sizes[n] + sizes[premise], 1u << 20);
  for (uint32_t n = 0; n < steps.size(); ++n)
    for (uint32_t premise : steps[n].premises)
      if (sizes[n] > 2 * most && sizes[premise] <= 2 * most) roots.push_back(premise);
  shuffle(roots, rng_);
  if (sizes.back() <= 2 * most) roots.push_back(uint32_t(steps.size() - 1));
  std::vector<bool> is_done(steps.size());
  for (added_ = 0; !roots.empty() && added_ < most;) try {
      uint32_t root = roots.back();
      roots.pop_back();
      if (is_done[root] || state.terms[steps[root].formula].size > LARGEST_FORMULA) continue;
      is_done[root] = true;
      follow({finder_.environment.goal_of(steps[root].formula), {root}}, steps, roots, wrong_share);
    } catch (OutOfFuel&) {
    }
}

void ExampleBuilder::add_forward(std::string_view proof, size_t most) {
  ProofState& state = finder_.state;
  std::vector<LogicalStep> steps = logical_steps(state.library, state.theorem, proof, state.terms);
  std::vector<uint32_t> order(steps.size());
  std::iota(order.begin(), order.end(), 0);
  shuffle(order, rng_);
  for (size_t n = 0; n < order.size() && examples.size() < most; ++n) try {
      const LogicalStep& step = steps[order[n]];
      if (step.premises.empty() || !state.may_use(step.label)) continue;
      Term given = steps[step.premises[rng_() % step.premises.size()]].formula;
      if (state.terms[given].size > LARGEST_FORMULA) continue;
      bool is_made = begin(finder_.visit_premise(given), step.label, -1, [&](Id label) {
        Marks marks{};
        std::copy_n(finder_.priors[label].marks.begin(), PRIOR_MARKS, marks.begin());
        return std::optional(marks);
      });
      if (!is_made) continue;
      const Rule& rule = state.library.rules[step.label];
      state.start(FUEL);
      uint32_t frame = state.open(step.label);
      for (size_t k = 0; k < rule.premises.size(); ++k)
        state.unifier.unify({rule.premises[k], frame}, {steps[step.premises[k]].formula, 0});
      std::vector<size_t> free;
      for (size_t k = 0; k < rule.variables.size(); ++k)
        if (state.terms[state.unifier.resolve({rule.variables[k], frame}).term].is_work())
          free.push_back(k);
      add_pieces(step, free);
    } catch (OutOfFuel&) {
    }
}

}  // namespace mm
