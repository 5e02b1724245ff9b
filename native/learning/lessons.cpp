#include "learning/lessons.h"

#include "learning/sampling.h"

namespace mm {
namespace {

// A search never gets this far with one goal, so its formulas are taken up one by one.
constexpr size_t MOST_FORMULAS = 10, MOST_STEPS_IN_A_ROW = 16, LARGEST_FORMULA = 400;
constexpr size_t WRONG_STEPS = 16, ONE_ASIDE_IN = 32;
// Below 1, more of the unlikely steps are drawn.
constexpr float DRAW_SHARPNESS = 0.75f;
// How often a wrong step is taken, to give the payoff a goal that is no part of the proof.
constexpr float WRONG_SHARE = 0.25f;
constexpr float FIRST_LOOK_WEIGHT = 0.5f, PAYOFF_WEIGHT = 0.5f;
// A proof of more steps counts for less, and a goal that needs more has a lower payoff.
constexpr float SHORT_PROOF = 24, LEAST_WEIGHT = 0.35f, FAR_OFF = 16;
constexpr float NO_TARGET = -1;

Term copy_of(const Terms& from, Term term, Terms& to, std::vector<Term>& stack) {
  const Node& node = from[term];
  for (Term child : node) {
    Term made = copy_of(from, child, to, stack);
    stack.push_back(made);
  }
  return to.make_from(stack, node.head, node.arity);
}

class Student {
 public:
  Student(const Network& network, const Lesson& lesson, Environment& environment, uint32_t seed,
          Gradient& gradient, Measures& measures)
      : lesson_(lesson),
        scorer_(network, *lesson.stats, environment, lesson.horizon, LESSON_FUEL),
        finder_(scorer_.finder),
        rng_(seed),
        gradient_(gradient),
        measures_(measures) {}

  void replay(const Precedent& proof);
  void learn_payoff(const Lesson::Target& target);
  void finish();

 private:
  // A goal, and the step of the proof for each of its formulas.
  struct Job {
    Term goal;
    std::vector<uint32_t> steps;
  };
  struct OfProspect {
    Network::Code code;
    Vector<MARK_WIDTH> effect;
    bool is_used;
  };

  void follow(Job first, std::vector<bool>& is_needed);
  void look_at_right_steps(const Job& job);
  void look_at_others();
  bool leaves_only_earlier_steps(const Outcome& outcome, uint32_t step) const;
  std::optional<Candidate> learn_step(const Job& job, std::string& wrong_step);
  void learn_goal(Term goal, float payoff);
  void take_wrong_step(Term goal, const std::string& step);
  void descend(const Scorer::Summary& summary, std::vector<float> of_scores,
               const std::vector<float>& of_first_scores, float payoff);
  OfProspect& of_prospect(uint32_t number);

  const Lesson& lesson_;
  Scorer scorer_;
  CandidateFinder& finder_;
  std::mt19937 rng_;
  Gradient& gradient_;
  Measures& measures_;
  const Precedent* proof_ = nullptr;
  // For the hash of each step's formula, its place. For each step, its subproof's size.
  std::unordered_map<uint64_t, uint32_t> places_;
  std::vector<float> sizes_;
  std::vector<OfProspect> of_prospects_;
  float weight_ = 1;
  uint32_t learned_ = 0;
};

void Student::replay(const Precedent& proof) {
  proof_ = &proof;
  const std::vector<LogicalStep>& steps = proof.steps;
  uint32_t end = std::min(lesson_.end, uint32_t(steps.size()));
  if (lesson_.first >= end) return;
  weight_ = std::clamp(std::sqrt(SHORT_PROOF / float(steps.size())), LEAST_WEIGHT, 1.0f);
  if (end == steps.size()) study_premises(scorer_, proof, weight_, rng_, gradient_, measures_);
  std::vector<bool> is_needed(steps.size());
  is_needed.back() = true;
  for (uint32_t n = 0; n < steps.size(); ++n) {
    places_.emplace(proof.terms[steps[n].formula].hash, n);
    float size = 1;
    for (uint32_t premise : steps[n].premises) {
      size += sizes_[premise];
      if (n >= end) is_needed[premise] = true;
    }
    sizes_.push_back(std::min(size, float(n + 1)));
  }
  std::vector<Term> stack;
  for (uint32_t n = end; n-- > lesson_.first && learned_ < lesson_.most;) try {
      if (!is_needed[n]) continue;
      if (proof.terms[steps[n].formula].size > LARGEST_FORMULA) throw OutOfFuel{};
      Term formula = copy_of(proof.terms, steps[n].formula, finder_.state.terms, stack);
      follow({finder_.environment.goal_of(formula), {n}}, is_needed);
    } catch (OutOfFuel&) {
      for (uint32_t premise : steps[n].premises) is_needed[premise] = true;
    }
}

// As far as its goals have work variables. The others are needed, and get their own turn.
void Student::follow(Job first, std::vector<bool>& is_needed) {
  size_t in_a_row = 0;
  for (std::vector<Job> jobs{std::move(first)}; !jobs.empty() && learned_ < lesson_.most;) {
    Job job = std::move(jobs.back());
    jobs.pop_back();
    if (finder_.visit(job.goal) != NONE) continue;
    uint32_t focused = job.steps[finder_.focus];
    std::string wrong_step;
    std::optional<Candidate> taken = learn_step(job, wrong_step);
    ++in_a_row;
    const std::vector<uint32_t>& premises = proof_->steps[focused].premises;
    if (!taken) {
      for (uint32_t step : job.steps) is_needed[step] = is_needed[step] || step != focused;
      for (uint32_t step : premises) is_needed[step] = true;
      continue;
    }
    job.steps.insert(job.steps.end(), premises.begin(), premises.end());
    for (Environment::Part& part :
         finder_.environment.parts_after(job.goal, finder_.step_of(*taken, nullptr))) {
      for (uint32_t& origin : part.origins) origin = job.steps.at(origin);
      if (finder_.state.terms[part.goal].is_open && part.origins.size() <= MOST_FORMULAS &&
          in_a_row < MOST_STEPS_IN_A_ROW)
        jobs.push_back({part.goal, part.origins});
      else
        for (uint32_t origin : part.origins) is_needed[origin] = true;
    }
    if (!wrong_step.empty()) take_wrong_step(job.goal, wrong_step);
  }
}

// The proof's label with the most of its values, and each fact that is one of its formulas.
void Student::look_at_right_steps(const Job& job) {
  const LogicalStep& step = proof_->steps[job.steps[finder_.focus]];
  auto is_same = [&](Term our, Term their) {
    return finder_.state.terms[our].hash == proof_->terms[their].hash;
  };
  uint32_t best = NONE;
  size_t most = 0;
  for (uint32_t n = 0; n < finder_.candidates.size(); ++n) {
    const Candidate& candidate = finder_.candidates[n];
    if (candidate.label >= FactBase::DERIVED) {
      if (is_same(finder_.fact_base.formula_of(candidate.label),
                  proof_->steps[job.steps[candidate.position]].formula))
        scorer_.look(n);
    } else if (candidate.label == step.label) {
      size_t count = 1;
      if (candidate.values != NONE)
        for (auto [number, value] : finder_.values[candidate.values])
          count = count && is_same(value, step.values[number]) ? count + 1 : 0;
      if (count > most) most = count, best = n;
    }
  }
  if (best != NONE) scorer_.look(best);
}

void Student::look_at_others() {
  size_t first = scorer_.looks.size();
  std::vector<float> log_weights;
  auto log_times = [&](uint32_t n) {
    return finder_.candidates[n].is_aside ? std::log(float(ONE_ASIDE_IN)) : 0;
  };
  for (uint32_t n = 0; n < finder_.candidates.size(); ++n)
    log_weights.push_back(DRAW_SHARPNESS * (scorer_.first_scores[n] + log_times(n)));
  float sure = sample(log_weights, WRONG_STEPS, rng_, [&](uint32_t n) {
    auto is_it = [&](const Scorer::Look& look) { return look.candidate == n; };
    return std::none_of(scorer_.looks.begin(), scorer_.looks.begin() + std::ptrdiff_t(first),
                        is_it) &&
           scorer_.look(n);
  });
  for (size_t n = first; n < scorer_.looks.size(); ++n) {
    Scorer::Look& look = scorer_.looks[n];
    look.boost = log_times(look.candidate) + std::max(0.0f, sure - log_weights[look.candidate]);
  }
}

bool Student::leaves_only_earlier_steps(const Outcome& outcome, uint32_t step) const {
  return outcome.left == outcome.changed.size() &&
         std::all_of(outcome.changed.begin(), outcome.changed.end(), [&](uint32_t number) {
           auto found = places_.find(finder_.prospects[number].shape.hash);
           return found != places_.end() && found->second < step;
         });
}

// Gives the right step that the networks like best, and at times a wrong one that they like.
std::optional<Candidate> Student::learn_step(const Job& job, std::string& wrong_step) {
  Id label = proof_->steps[job.steps[finder_.focus]].label;
  scorer_.take_first_look([&](Id other) { return other == label || rng_() % ONE_ASIDE_IN == 0; });
  look_at_right_steps(job);
  std::vector<Scorer::Look>& looks = scorer_.looks;
  size_t own = looks.size();
  if (!own) return std::nullopt;
  look_at_others();
  // A step that is as good as the proof's own is no mistake, and stands for no other.
  uint32_t latest = *std::max_element(job.steps.begin(), job.steps.end());
  std::vector<bool> is_right, ends;
  std::vector<float> first_scores;
  for (size_t n = 0; n < looks.size(); ++n) {
    is_right.push_back(n < own || leaves_only_earlier_steps(looks[n].outcome, latest));
    ends.push_back(!looks[n].outcome.left);
    if (is_right[n]) looks[n].boost = 0;
    first_scores.push_back(scorer_.first_scores[looks[n].candidate] + looks[n].boost);
  }
  Scorer::Summary summary = scorer_.summary();
  const std::vector<float>& scores = summary.log_probabilities;
  normalise(first_scores);
  std::vector<float> of_scores(looks.size()), of_first_scores;
  // A search takes a step that ends its goal without asking, if only it looks at it.
  bool can_end = std::count(ends.begin(), ends.end(), true);
  measures_.add(FIRST_LOOK,
                softmax_slopes(first_scores, can_end ? ends : is_right, of_first_scores));
  float size = 0;
  for (uint32_t step : job.steps) size += sizes_[step];
  if (!can_end) {
    measures_.add(RELEVANCE, softmax_slopes(scores, is_right, of_scores));
    size_t top = 0;
    for (size_t n = 0; n < looks.size(); ++n)
      if (scores[n] - looks[n].boost > scores[top] - looks[top].boost) top = n;
    measures_.add(RIGHT_FIRST, is_right[top]);
  }
  descend(summary, of_scores, of_first_scores, can_end ? NO_TARGET : 1 / (1 + size / FAR_OFF));
  ++learned_;
  if (!can_end && std::count(is_right.begin(), is_right.end(), false) &&
      uniform(rng_) < WRONG_SHARE) {
    std::vector<float> wrong = scores;
    for (size_t n = 0; n < looks.size(); ++n)
      if (is_right[n] || finder_.candidates[looks[n].candidate].label == label) wrong[n] = -1e4f;
    if (size_t n = draw(wrong, rng_); wrong[n] > -1e4f) wrong_step = scorer_.step_of(looks[n]);
  }
  return finder_
      .candidates[looks[std::max_element(scores.begin(), scores.begin() + std::ptrdiff_t(own)) -
                        scores.begin()]
                      .candidate];
}

void Student::learn_goal(Term goal, float payoff) {
  scorer_.looks.clear();
  if (finder_.visit(goal) != NONE) return;
  scorer_.take_first_look([](Id) { return false; });
  look_at_others();
  auto ends = [](const Scorer::Look& look) { return !look.outcome.left; };
  if (std::any_of(scorer_.looks.begin(), scorer_.looks.end(), ends)) scorer_.looks.clear();
  std::vector<float> none(scorer_.looks.size());
  if (!none.empty()) descend(scorer_.summary(), none, none, payoff);
}

// And at times the steps that a search would take after it.
void Student::take_wrong_step(Term goal, const std::string& step) {
  std::optional<std::vector<Term>> left = finder_.environment.apply(goal, step);
  if (!left) return;
  const Terms& terms = finder_.state.terms;
  auto is_true = [&](Term one) { return places_.count(terms[terms[one].children[0]].hash); };
  left->erase(std::remove_if(left->begin(), left->end(), is_true), left->end());
  if (left->empty()) return;
  learn_goal(goal = (*left)[rng_() % left->size()], 0);
  if (!scorer_.looks.empty() && rng_() % 3 == 0)
    take_wrong_step(
        goal, scorer_.step_of(scorer_.looks[draw(scorer_.summary().log_probabilities, rng_)]));
}

void Student::learn_payoff(const Lesson::Target& target) try {
  Term goal = finder_.environment.root;
  for (const auto& [step, place] : target.first)
    goal = finder_.environment.apply(goal, step).value().at(place);
  weight_ = 1;
  learn_goal(goal, target.second);
} catch (OutOfFuel&) {
}

Student::OfProspect& Student::of_prospect(uint32_t number) {
  of_prospects_.resize(finder_.prospects.size());
  of_prospects_[number].is_used = true;
  return of_prospects_[number];
}

// From the slopes of the looks' scores, and the payoff's target, down to the weights. No slope is
// too small: unless they sum to zero, all scores drift up without end.
void Student::descend(const Scorer::Summary& summary, std::vector<float> of_scores,
                      const std::vector<float>& of_first_scores, float payoff) {
  const Network::Reading& reading = scorer_.reading;
  const Layers& weights = *scorer_.network.layers;
  Gradient::OfReading of_goal{};
  float of_payoff = 0;
  if (payoff != NO_TARGET) {
    measures_.add(PAYOFF, cross_entropy(summary.payoff, payoff));
    of_payoff = weight_ * PAYOFF_WEIGHT * (odds_of(summary.payoff) - payoff);
    gradient_.of_payoff(reading, summary.total, summary.expected, of_payoff, of_goal);
  }
  float expected_payoff = dot(weights.marks_to_payoff, summary.expected);
  for (size_t n = 0; n < scorer_.looks.size(); ++n) {
    const Scorer::Look& look = scorer_.looks[n];
    const Candidate& candidate = finder_.candidates[look.candidate];
    float of_share = of_payoff * std::exp(summary.log_probabilities[n]);
    float slope = weight_ * of_scores[n] +
                  of_share * (weights.total_to_payoff +
                              dot(weights.marks_to_payoff, look.judgement.units) - expected_payoff);
    float of_first = slope + weight_ * FIRST_LOOK_WEIGHT * of_first_scores[n];
    gradient_.of_first_score(reading, candidate.label, candidate.marks, of_first, of_goal);
    Vector<MARK_WIDTH> of_units{};
    add_scaled(of_units, of_share, weights.marks_to_payoff);
    gradient_.of_judgement(look.judgement, candidate.label, candidate.marks, slope, of_units,
                           of_goal);
    for (uint32_t number : look.outcome.changed)
      add_scaled(of_prospect(number).effect, 1, of_units);
  }
  std::array<Network::Code, 2> of_codes = gradient_.of_reading(reading, of_goal);
  for (size_t n = 0; n < finder_.formulas.size(); ++n)
    add_scaled(of_prospect(finder_.own_prospects[n]).code, 1, of_codes[n != finder_.focus]);
}

void Student::finish() {
  for (uint32_t n = 0; n < of_prospects_.size(); ++n)
    if (const OfProspect& slope = of_prospects_[n]; slope.is_used)
      gradient_.of_formula(finder_.prospects[n].features, finder_.prospects[n].code, slope.code,
                           slope.effect);
}

}  // namespace

float softmax_slopes(const std::vector<float>& log_probabilities, const std::vector<bool>& is_right,
                     std::vector<float>& slopes) {
  std::vector<float> among_right = log_probabilities;
  for (size_t n = 0; n < is_right.size(); ++n)
    if (!is_right[n]) among_right[n] = -INFINITY;
  float loss = -normalise(among_right);
  slopes.resize(is_right.size());
  for (size_t n = 0; n < is_right.size(); ++n)
    slopes[n] = std::exp(log_probabilities[n]) - std::exp(among_right[n]);
  return loss;
}

void study_backward(const Network& network, const Lesson& lesson, uint32_t seed, Gradient& gradient,
                    Measures& measures) {
  const UsageStats& stats = *lesson.stats;
  Environment environment(stats.library, lesson.theorem);
  Student student(network, lesson, environment, seed, gradient, measures);
  if (lesson.first < lesson.end) {
    std::string_view own = stats.library.db.statements[lesson.theorem].proof;
    if (&stats == &network.stats && !lesson.proof)
      student.replay(network.precedents.of(lesson.theorem));
    else student.replay(Precedent(stats, lesson.theorem, lesson.proof ? *lesson.proof : own));
  }
  for (const Lesson::Target& target : lesson.targets) student.learn_payoff(target);
  student.finish();
}

}  // namespace mm
