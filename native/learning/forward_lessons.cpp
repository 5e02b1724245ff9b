#include <numeric>

#include "learning/forward_steps.h"
#include "learning/lessons.h"
#include "learning/sampling.h"

namespace mm {
namespace {

constexpr size_t WRONG_LABELS = 24, LARGEST_GIVEN = 400;
constexpr int64_t FUEL = 1'000'000;
constexpr float SUBSTITUTION_WEIGHT = 0.2f;

// One of the step's variables that its premises do not settle, or NONE.
uint32_t free_variable(ProofState& state, const std::vector<LogicalStep>& steps,
                       const LogicalStep& step, std::mt19937& rng) {
  const Rule& rule = state.library.rules[step.label];
  state.start(FUEL);
  uint32_t frame = state.open(step.label);
  for (size_t n = 0; n < rule.premises.size(); ++n)
    state.unifier.unify({rule.premises[n], frame}, {steps[step.premises[n]].formula, 0});
  std::vector<uint32_t> free;
  for (uint32_t n = 0; n < rule.variables.size(); ++n)
    if (state.terms[state.unifier.resolve({rule.variables[n], frame}).term].is_work())
      free.push_back(n);
  return free.empty() ? NONE : free[rng() % free.size()];
}

struct ForwardStudent {
  const Network& network;
  ForwardSteps forward;
  std::mt19937 rng;
  Gradient& gradient;
  Measures& measures;
  Network::Reading reading{};
  Gradient::OfReading of_goal{};

  void learn_label(const std::vector<Id>& labels, Id right) {
    auto score_of = [&](Id label) {
      return network.first_score(reading, label, forward.marks_of(label));
    };
    std::vector<float> all(labels.size()), scores{score_of(right)}, slopes;
    std::transform(labels.begin(), labels.end(), all.begin(), score_of);
    std::vector<Id> drawn{right};
    float sure = sample(all, WRONG_LABELS, rng, [&](uint32_t n) {
      if (labels[n] != right) drawn.push_back(labels[n]), scores.push_back(all[n]);
      return labels[n] != right;
    });
    measures.add(RIGHT_FIRST, scores[0] >= *std::max_element(scores.begin(), scores.end()));
    for (size_t n = 1; n < scores.size(); ++n) scores[n] = std::max(scores[n], sure);
    normalise(scores);
    std::vector<bool> is_right(scores.size());
    is_right[0] = true;
    measures.add(RELEVANCE, softmax_slopes(scores, is_right, slopes));
    for (size_t n = 0; n < drawn.size(); ++n)
      gradient.of_first_score(reading, drawn[n], forward.marks_of(drawn[n]), slopes[n], of_goal);
  }

  void learn_value(const std::vector<Piece>& pieces, Term value) {
    Vector<RULE_WIDTH> wanted = network.for_pieces(reading);
    std::vector<float> scores, slopes;
    std::vector<bool> is_right;
    for (const Piece& piece : pieces) {
      scores.push_back(dot(wanted, network.embed_piece(piece)));
      is_right.push_back(piece.term == value);
    }
    is_right[0] = !std::count(is_right.begin(), is_right.end(), true);
    normalise(scores);
    measures.add(SUBSTITUTION, softmax_slopes(scores, is_right, slopes));
    for (float& slope : slopes) slope *= SUBSTITUTION_WEIGHT;
    gradient.of_pieces(reading, pieces, slopes, of_goal);
  }
};

}  // namespace

void study_forward(const Network& network, const Lesson& lesson, uint32_t seed, Gradient& gradient,
                   Measures& measures) {
  const Library& library = lesson.stats->library;
  ProofState state(library, lesson.theorem);
  std::vector<LogicalStep> steps = logical_steps(
      library, lesson.theorem, library.db.statements[lesson.theorem].proof, state.terms);
  ForwardStudent student{network, {*lesson.stats, state}, std::mt19937(seed), gradient, measures};
  std::vector<uint32_t> order;
  for (uint32_t n = lesson.first; n < std::min<size_t>(lesson.end, steps.size()); ++n)
    if (!steps[n].premises.empty() && state.may_use(steps[n].label)) order.push_back(n);
  shuffle(order, student.rng);
  order.resize(std::min<size_t>(order.size(), lesson.most));
  for (uint32_t n : order) try {
      const LogicalStep& step = steps[n];
      Term given = steps[step.premises[student.rng() % step.premises.size()]].formula;
      if (state.terms[given].size > LARGEST_GIVEN) continue;
      uint32_t variable = free_variable(state, steps, step, student.rng);
      std::vector<Id> labels = student.forward.labels_for(given);
      student.reading = student.forward.read(network, given);
      student.of_goal = {};
      student.learn_label(labels, step.label);
      if (variable != NONE)
        student.learn_value(student.forward.featurizer.pieces_for(given, step.label, variable),
                            step.values[variable]);
      gradient.of_reading(student.reading, student.of_goal);
    } catch (OutOfFuel&) {
    }
}

}  // namespace mm
