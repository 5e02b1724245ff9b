#include "learning/network.h"

namespace mm {
namespace {

// About the log-odds that a proof cites an assertion of which nothing is known.
constexpr float BASE_RATE = -7;

}  // namespace

Network::Network(const UsageStats& stats, std::string_view weights)
    : stats(stats),
      precedents(stats),
      tables(new Tables),
      layers(new Layers),
      rule_features{features_of_rule(stats, NONE)},
      rule_numbers(stats.names.size()) {
  for (Id id = 0; id < rule_numbers.size(); ++id)
    if (stats.library.rules[id].is_usable) {
      rule_numbers[id] = Id(rule_features.size());
      rule_features.push_back(features_of_rule(stats, id));
    }
  rules.resize(rule_features.size());
  load(weights);
}

void Network::load(std::string_view weights) {
  if (weights.size() != WEIGHT_BYTES) throw std::invalid_argument("the weights have another size");
  std::memcpy(tables.get(), weights.data(), sizeof(Tables));
  std::memcpy(layers.get(), weights.data() + sizeof(Tables), sizeof(Layers));
  for (Id rule = 0; rule < rules.size(); ++rule) embed_rule(rule);
}

Id Network::rule_of(Id label) const {
  return label < rule_numbers.size() ? rule_numbers[label] : 0;
}

Network::Request Network::request(const Bag<56>& theorem) const {
  Request request{embed(theorem, tables->goal_words), {}};
  add_product(request.for_rules, request.bag, layers->to_selection);
  return request;
}

Vector<SELECTION_WIDTH> Network::selection_units(const PriorMarks& marks) const {
  Vector<SELECTION_WIDTH> units{};
  for (size_t n = 0; n < PRIOR_MARKS; ++n)
    add_scaled(units, 1, layers->selection_marks[n * LEVELS + marks[n]]);
  rectify(units);
  return units;
}

float Network::selection(const Request& request, Id label, const PriorMarks& marks) const {
  float logit = BASE_RATE + dot(request.for_rules, rules[rule_of(label)]);
  for (size_t n = 0; n < PRIOR_MARKS; ++n) logit += layers->selection_standings[n][marks[n]];
  return logit + dot(layers->from_selection, selection_units(marks));
}

Network::Reading Network::read(const GoalFeatures& features, const Code& focus,
                               const Code& others) const {
  const Layers& w = *layers;
  Reading goal{
      features,
      {embed(features.focus, tables->goal_words), embed(features.others, tables->goal_words),
       embed(features.theorem, tables->goal_words)},
      {embed(features.hints, tables->formula_words), focus, others},
      w.hidden_bias,
      w.rules_bias,
      w.marks_bias};
  for (size_t n = 0; n < 3; ++n) {
    add_product(goal.hidden, goal.bags[n], w.from_bags[n]);
    add_product(goal.hidden, goal.codes[n], w.from_codes[n]);
  }
  rectify(goal.hidden);
  add_product(goal.for_rules, goal.hidden, w.to_rules);
  add_product(goal.for_marks, goal.hidden, w.to_marks);
  return goal;
}

float Network::first_score(const Reading& goal, Id label, const Marks& marks) const {
  float score = dot(goal.for_rules, rules[rule_of(label)]);
  for (size_t n = 0; n < FIRST_LOOK_MARKS; ++n) score += layers->standings[n][marks[n]];
  return score;
}

Network::Judgement Network::judge(const Reading& goal, const Marks& marks,
                                  const Vector<MARK_WIDTH>& effects) const {
  Judgement made{goal.for_marks, {}, 0};
  const Vector<MARK_WIDTH>* rows[MARKS + 1] = {&effects};
  for (size_t n = 0; n < MARKS; ++n) rows[n + 1] = &layers->marks[n * LEVELS + marks[n]];
  float ones[MARKS + 1];
  std::fill_n(ones, MARKS + 1, 1.0f);
  add_rows(made.units, rows, ones, MARKS + 1);
  rectify(made.units);
  add_product(made.deep, made.units, layers->to_deep);
  rectify(made.deep);
  made.score = dot(layers->from_marks, made.units) + dot(layers->from_deep, made.deep);
  return made;
}

float Network::payoff(const Reading& goal, float total, const Vector<MARK_WIDTH>& expected) const {
  const Layers& w = *layers;
  return w.payoff_bias + w.total_to_payoff * total + dot(w.hidden_to_payoff, goal.hidden) +
         dot(w.marks_to_payoff, expected);
}

Vector<RULE_WIDTH> Network::for_pieces(const Reading& goal) const {
  Vector<RULE_WIDTH> wanted = layers->pieces_bias;
  add_product(wanted, goal.hidden, layers->to_pieces);
  return wanted;
}

Vector<RULE_WIDTH> Network::embed_piece(const Piece& piece) const {
  return embed(piece.features, tables->rule_words);
}

}  // namespace mm
