#include "learning/gradient.h"

namespace mm {

Gradient::Gradient(const Network& network)
    : layers(new Layers{}),
      rules(network.rules.size()),
      network_(network),
      weights_(*network.layers),
      rule_effects_(network.rules.size()) {}

void Gradient::of_selection(const Network::Request& request, Id label,
                            const Network::PriorMarks& marks, float slope,
                            Vector<RULE_WIDTH>& of_request) {
  Id rule = network_.rule_of(label);
  add_scaled(of_request, slope, network_.rules[rule]);
  add_scaled(rules[rule], slope, request.for_rules);
  Vector<SELECTION_WIDTH> units = network_.selection_units(marks),
                          of_units = weights_.from_selection;
  add_scaled(layers->from_selection, slope, units);
  keep_where_on(of_units, units);
  for (size_t n = 0; n < PRIOR_MARKS; ++n) {
    layers->selection_standings[n][marks[n]] += slope;
    add_scaled(layers->selection_marks[n * LEVELS + marks[n]], slope, of_units);
  }
}

void Gradient::of_request(const Bag<56>& theorem, const Network::Request& request,
                          const Vector<RULE_WIDTH>& slope) {
  Vector<GOAL_WIDTH> of_bag{};
  add_slopes(slope, request.bag, weights_.to_selection, layers->to_selection, of_bag);
  goal_words.add(theorem, of_bag);
}

void Gradient::of_first_score(const Network::Reading& goal, Id label, const Marks& marks,
                              float slope, OfReading& of_goal) {
  Id rule = network_.rule_of(label);
  add_scaled(of_goal.for_rules, slope, network_.rules[rule]);
  add_scaled(rules[rule], slope, goal.for_rules);
  for (size_t n = 0; n < FIRST_LOOK_MARKS; ++n) layers->standings[n][marks[n]] += slope;
}

void Gradient::of_judgement(const Network::Judgement& judgement, Id label, const Marks& marks,
                            float slope, Vector<MARK_WIDTH>& of_units, OfReading& of_goal) {
  add_scaled(layers->from_marks, slope, judgement.units);
  add_scaled(layers->from_deep, slope, judgement.deep);
  Vector<DEEP_WIDTH> of_deep{};
  add_scaled(of_deep, slope, weights_.from_deep);
  keep_where_on(of_deep, judgement.deep);
  add_scaled(of_units, slope, weights_.from_marks);
  add_slopes(of_deep, judgement.units, weights_.to_deep, layers->to_deep, of_units);
  keep_where_on(of_units, judgement.units);
  for (size_t n = 0; n < MARKS; ++n) add_scaled(layers->marks[n * LEVELS + marks[n]], 1, of_units);
  add_scaled(of_goal.for_marks, 1, of_units);
  add_scaled(rule_effects_[network_.rule_of(label)], 1, of_units);
}

void Gradient::of_payoff(const Network::Reading& goal, float total,
                         const Vector<MARK_WIDTH>& expected, float slope, OfReading& of_goal) {
  layers->payoff_bias += slope;
  layers->total_to_payoff += slope * total;
  add_scaled(layers->hidden_to_payoff, slope, goal.hidden);
  add_scaled(layers->marks_to_payoff, slope, expected);
  add_scaled(of_goal.hidden, slope, weights_.hidden_to_payoff);
}

void Gradient::of_pieces(const Network::Reading& goal, const std::vector<Piece>& pieces,
                         const std::vector<float>& slopes, OfReading& of_goal) {
  Vector<RULE_WIDTH> wanted = network_.for_pieces(goal), of_wanted{};
  for (size_t n = 0; n < pieces.size(); ++n) {
    Vector<RULE_WIDTH> of_piece{};
    add_scaled(of_piece, slopes[n], wanted);
    rule_words.add(pieces[n].features, of_piece);
    add_scaled(of_wanted, slopes[n], network_.embed_piece(pieces[n]));
  }
  add_scaled(layers->pieces_bias, 1, of_wanted);
  add_slopes(of_wanted, goal.hidden, weights_.to_pieces, layers->to_pieces, of_goal.hidden);
}

std::array<Network::Code, 2> Gradient::of_reading(const Network::Reading& goal, OfReading& slope) {
  add_scaled(layers->rules_bias, 1, slope.for_rules);
  add_scaled(layers->marks_bias, 1, slope.for_marks);
  add_slopes(slope.for_rules, goal.hidden, weights_.to_rules, layers->to_rules, slope.hidden);
  add_slopes(slope.for_marks, goal.hidden, weights_.to_marks, layers->to_marks, slope.hidden);
  keep_where_on(slope.hidden, goal.hidden);
  add_scaled(layers->hidden_bias, 1, slope.hidden);
  Vector<GOAL_WIDTH> of_bags[3] = {};
  Network::Code of_codes[3] = {};
  for (size_t n = 0; n < 3; ++n) {
    add_slopes(slope.hidden, goal.bags[n], weights_.from_bags[n], layers->from_bags[n], of_bags[n]);
    add_slopes(slope.hidden, goal.codes[n], weights_.from_codes[n], layers->from_codes[n],
               of_codes[n]);
  }
  goal_words.add(goal.features.focus, of_bags[0]);
  goal_words.add(goal.features.others, of_bags[1]);
  goal_words.add(goal.features.theorem, of_bags[2]);
  formula_words.add(goal.features.hints, of_codes[0]);
  return {of_codes[1], of_codes[2]};
}

void Gradient::of_formula(const Bag<56>& features, const Network::Code& code, Network::Code of_code,
                          const Vector<MARK_WIDTH>& of_effect) {
  add_slopes(of_effect, code, weights_.formula_to_marks, layers->formula_to_marks, of_code);
  keep_where_on(of_code, code);
  formula_words.add(features, of_code);
}

void Gradient::finish() {
  for (size_t n = 0; n < rule_effects_.keys.size(); ++n) {
    Id rule = rule_effects_.keys[n];
    add_slopes(rule_effects_.rows[n], network_.rules[rule], weights_.rule_to_marks,
               layers->rule_to_marks, rules[rule]);
  }
  rule_effects_.clear();
}

}  // namespace mm
