// The networks' weights, and their forward sums. `gradient.h` has the backward ones.
#pragma once

#include "learning/layers.h"
#include "learning/marks.h"
#include "learning/precedents.h"

namespace mm {

constexpr size_t GOAL_WIDTH = 128, HIDDEN_WIDTH = 256, RULE_WIDTH = 64, FORMULA_WIDTH = 64;
constexpr size_t MARK_WIDTH = 96, DEEP_WIDTH = 32, SELECTION_WIDTH = 16;

// `metamath/learning/shapes.py` lists the members of these two, in the same order.
struct alignas(64) Tables {
  Table<GOAL_WIDTH> goal_words;
  Table<RULE_WIDTH> rule_words;
  Table<FORMULA_WIDTH> formula_words;
};
struct Layers {
  // From a goal's focus, its other formulas and its theorem.
  Matrix<GOAL_WIDTH, HIDDEN_WIDTH> from_bags[3];
  // From its hints, and the codes of its focus and its other formulas.
  Matrix<FORMULA_WIDTH, HIDDEN_WIDTH> from_codes[3];
  Vector<HIDDEN_WIDTH> hidden_bias;
  Matrix<HIDDEN_WIDTH, RULE_WIDTH> to_rules, to_pieces;
  Matrix<HIDDEN_WIDTH, MARK_WIDTH> to_marks;
  Vector<RULE_WIDTH> rules_bias, pieces_bias;
  Vector<MARK_WIDTH> marks_bias;

  Matrix<FIRST_LOOK_MARKS, LEVELS> standings;
  Matrix<MARKS * LEVELS, MARK_WIDTH> marks;
  Matrix<RULE_WIDTH, MARK_WIDTH> rule_to_marks;
  Matrix<FORMULA_WIDTH, MARK_WIDTH> formula_to_marks;
  Matrix<MARK_WIDTH, DEEP_WIDTH> to_deep;
  Vector<MARK_WIDTH> from_marks;
  Vector<DEEP_WIDTH> from_deep;

  Matrix<GOAL_WIDTH, RULE_WIDTH> to_selection;
  Matrix<PRIOR_MARKS, LEVELS> selection_standings;
  Matrix<PRIOR_MARKS * LEVELS, SELECTION_WIDTH> selection_marks;
  Vector<SELECTION_WIDTH> from_selection;

  Vector<HIDDEN_WIDTH> hidden_to_payoff;
  Vector<MARK_WIDTH> marks_to_payoff;
  float total_to_payoff, payoff_bias;
};

class Network {
 public:
  using Code = Vector<FORMULA_WIDTH>;
  // What is made of a goal once for all its steps.
  struct Reading {
    GoalFeatures features;
    Vector<GOAL_WIDTH> bags[3];
    Code codes[3];
    Vector<HIDDEN_WIDTH> hidden;
    Vector<RULE_WIDTH> for_rules;
    Vector<MARK_WIDTH> for_marks;
  };
  // What is made of a step's outcome.
  struct Judgement {
    Vector<MARK_WIDTH> units;
    Vector<DEEP_WIDTH> deep;
    float score;
  };
  // What is made of a theorem, to select its premises.
  struct Request {
    Vector<GOAL_WIDTH> bag;
    Vector<RULE_WIDTH> for_rules;
  };
  using PriorMarks = std::array<uint8_t, PRIOR_MARKS>;

  // The weights are one run of floats: the tables and then the layers.
  Network(const UsageStats& stats, std::string_view weights);
  Network(const Network&) = delete;
  static constexpr size_t WEIGHT_BYTES = sizeof(Tables) + sizeof(Layers);
  void load(std::string_view weights);

  // All hypotheses and forward facts count as one rule.
  Id rule_of(Id label) const;
  void embed_rule(Id rule) { rules[rule] = embed(rule_features[rule], tables->rule_words); }

  Request request(const Bag<56>& theorem) const;
  Vector<SELECTION_WIDTH> selection_units(const PriorMarks& marks) const;
  // The log-odds that the theorem's proof cites a label.
  float selection(const Request& request, Id label, const PriorMarks& marks) const;

  Reading read(const GoalFeatures& features, const Code& focus = {}, const Code& others = {}) const;
  // Cheap enough for hundreds of steps of a goal.
  float first_score(const Reading& goal, Id label, const Marks& marks) const;
  // What a look at the outcome adds to that. `effects` are those of its rule and its formulas.
  Judgement judge(const Reading& goal, const Marks& marks, const Vector<MARK_WIDTH>& effects) const;
  // The log-odds that a goal can be proved. `total` is the log of its steps' summed exponentiated
  // scores, and `expected` the mean of their units.
  float payoff(const Reading& goal, float total, const Vector<MARK_WIDTH>& expected) const;

  Vector<RULE_WIDTH> for_pieces(const Reading& goal) const;
  Vector<RULE_WIDTH> embed_piece(const Piece& piece) const;

  const UsageStats& stats;
  const Precedents precedents;
  std::unique_ptr<Tables> tables;
  std::unique_ptr<Layers> layers;
  // By rule.
  std::vector<RuleFeatures> rule_features;
  std::vector<Vector<RULE_WIDTH>> rules;
  // For each statement.
  std::vector<Id> rule_numbers;
};

}  // namespace mm
