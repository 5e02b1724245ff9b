#include "learning/training_examples.h"

#include <cmath>
#include <numeric>

namespace mm {
namespace {

// A search never gets this far with one goal, so its formulas are taken up one by one.
constexpr size_t MOST_FORMULAS = 10, MOST_STEPS_IN_A_ROW = 16, LARGEST_FORMULA = 400;
constexpr int64_t FUEL = 1'000'000;

}  // namespace

Teacher::Teacher(const Habits& habits, Environment& environment, Id horizon, uint32_t seed)
    : scout_(habits, environment, horizon, 0), chance_(seed) {}

// Wrong labels are drawn by priority sampling, whose boosts make the softmax's sum unbiased.
template <class Look>
bool Teacher::begin(const std::vector<Id>& labels, Id right, float payoff, const Look& look) {
  Example example{};
  example.words = scout_.describer.words_of(scout_.formulas, scout_.focus);
  example.payoff = payoff;
  drawn_.clear();
  auto take = [&](Id label) {
    std::optional<Marks> marks = look(label);
    if (!marks) return false;
    example.labels[drawn_.size()] = scout_.bench.db.statements[label].kind == 'e' ? 0 : label;
    example.marks[drawn_.size()] = *marks;
    drawn_.push_back(label);
    return true;
  };
  if ((example.has_right_label = right != NONE) && !take(right)) return false;
  auto weight_of = [&](Id label) {
    const Rule& rule = scout_.bench.library.rules[label];
    float size = rule.conclusion == NONE ? 1 : float(scout_.bench.terms[rule.conclusion].size);
    return scout_.outlook[label].weight * std::min(size + 1, 10.0f);
  };
  std::vector<std::pair<float, Id>> priorities;
  for (Id label : labels)
    if (label != right) priorities.emplace_back(weight_of(label) / uniform(chance_), label);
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

bool Teacher::begin_backward(const std::vector<Id>& labels, Id right, float payoff) {
  bool can_end = false;
  bool is_made = begin(labels, right, payoff, [&](Id label) -> std::optional<Marks> {
    std::optional<Scout::Outcome> outcome = scout_.look(label);
    if (!outcome) return std::nullopt;
    // A search takes such a step without asking, so it is no wrong one.
    can_end |= !outcome->left;
    return outcome->left || label == right ? std::optional(outcome->marks) : std::nullopt;
  });
  if (is_made && can_end) examples.back().payoff = -1;
  return is_made;
}

void Teacher::add_pieces(const LogicalStep& step, const std::vector<size_t>& variables) {
  if (variables.empty()) return;
  Example& example = examples.back();
  size_t variable = variables[chance_() % variables.size()];
  for (const Piece& piece :
       scout_.describer.pieces_for(scout_.formulas[scout_.focus].term, step.label, variable)) {
    if (piece.term == step.values[variable]) example.right_piece = example.piece_count;
    example.pieces[example.piece_count++] = piece.words;
  }
}

void Teacher::teach_payoff(Term goal, float payoff) try {
  const std::vector<Id>& labels = scout_.visit(goal);
  if (scout_.closer() == NONE) begin_backward(labels, NONE, payoff);
} catch (OutOfFuel&) {
}

void Teacher::teach_wrong_step(Term goal) {
  if (drawn_.size() < 2) return;
  // Those that were drawn first are the likelier.
  size_t place = 1 + size_t(std::pow(uniform(chance_), 2.0f) * float(drawn_.size() - 1));
  auto left = scout_.environment.apply(goal, scout_.step_of(drawn_[place], nullptr));
  if (left && !left->empty()) teach_payoff((*left)[chance_() % left->size()], 0);
}

void Teacher::follow(Job first, const std::vector<LogicalStep>& steps, std::vector<uint32_t>& roots,
                     float wrong_share) {
  size_t in_a_row = 0;
  for (std::vector<Job> jobs{std::move(first)}; !jobs.empty();) {
    Job job = std::move(jobs.back());
    jobs.pop_back();
    const std::vector<Id>& labels = scout_.visit(job.goal);
    if (scout_.closer() != NONE) continue;
    const LogicalStep& step = steps[job.steps[scout_.focus]];
    std::string text = scout_.step_of(step.label, nullptr);
    ++in_a_row;
    if (scout_.bench.may_use(step.label) && begin_backward(labels, step.label, 1)) {
      ++taught_;
      add_pieces(step, scout_.open_variables(step.label));
      if (uniform(chance_) < wrong_share) teach_wrong_step(job.goal);
    }
    job.steps.insert(job.steps.end(), step.premises.begin(), step.premises.end());
    for (Environment::Part& part : scout_.environment.parts_after(job.goal, text)) {
      for (uint32_t& origin : part.origins) origin = job.steps[origin];
      if (scout_.bench.terms[part.goal].is_open && part.origins.size() <= MOST_FORMULAS &&
          in_a_row < MOST_STEPS_IN_A_ROW)
        jobs.push_back({part.goal, part.origins});
      else roots.insert(roots.end(), part.origins.begin(), part.origins.end());
    }
  }
}

void Teacher::teach_proof(std::string_view proof, size_t most, float wrong_share) {
  Workbench& bench = scout_.bench;
  std::vector<LogicalStep> steps = logical_steps(bench.library, bench.theorem, proof, bench.terms);
  if (steps.empty()) return;
  // Of a long proof, the small parts are most like what a search can prove.
  std::vector<uint32_t> sizes(steps.size(), 1), roots;
  for (uint32_t n = 0; n < steps.size(); ++n)
    for (uint32_t premise : steps[n].premises)
      sizes[n] = std::min(sizes[n] + sizes[premise], 1u << 20);
  for (uint32_t n = 0; n < steps.size(); ++n)
    for (uint32_t premise : steps[n].premises)
      if (sizes[n] > 2 * most && sizes[premise] <= 2 * most) roots.push_back(premise);
  shuffle(roots, chance_);
  if (sizes.back() <= 2 * most) roots.push_back(uint32_t(steps.size() - 1));
  std::vector<bool> is_done(steps.size());
  for (taught_ = 0; !roots.empty() && taught_ < most;) try {
      uint32_t root = roots.back();
      roots.pop_back();
      if (is_done[root] || bench.terms[steps[root].formula].size > LARGEST_FORMULA) continue;
      is_done[root] = true;
      follow({scout_.environment.goal_of(steps[root].formula), {root}}, steps, roots, wrong_share);
    } catch (OutOfFuel&) {
    }
}

void Teacher::teach_forward(std::string_view proof, size_t most) {
  Workbench& bench = scout_.bench;
  std::vector<LogicalStep> steps = logical_steps(bench.library, bench.theorem, proof, bench.terms);
  std::vector<uint32_t> order(steps.size());
  std::iota(order.begin(), order.end(), 0);
  shuffle(order, chance_);
  for (size_t n = 0; n < order.size() && examples.size() < most; ++n) try {
      const LogicalStep& step = steps[order[n]];
      if (step.premises.empty() || !bench.may_use(step.label)) continue;
      Term given = steps[step.premises[chance_() % step.premises.size()]].formula;
      if (bench.terms[given].size > LARGEST_FORMULA) continue;
      bool is_made = begin(scout_.visit_premise(given), step.label, -1, [&](Id label) {
        Marks marks{};
        std::copy_n(scout_.outlook[label].marks.begin(), STANDING_MARKS, marks.begin());
        return std::optional(marks);
      });
      if (!is_made) continue;
      const Rule& rule = bench.library.rules[step.label];
      bench.start(FUEL);
      uint32_t frame = bench.open(step.label);
      for (size_t k = 0; k < rule.premises.size(); ++k)
        bench.unifier.unify({rule.premises[k], frame}, {steps[step.premises[k]].formula, 0});
      std::vector<size_t> free;
      for (size_t k = 0; k < rule.variables.size(); ++k)
        if (bench.terms[bench.unifier.resolve({rule.variables[k], frame}).term].is_work())
          free.push_back(k);
      add_pieces(step, free);
    } catch (OutOfFuel&) {
    }
}

}  // namespace mm
