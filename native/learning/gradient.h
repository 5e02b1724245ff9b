// The slopes of a loss, summed over examples. Each method undoes one of `Network`'s.
#pragma once

#include "learning/network.h"

namespace mm {

// For the few rows of a large table that have one.
template <size_t WIDTH>
class SparseRows {
 public:
  explicit SparseRows(size_t size) : places_(size, NONE) {}

  // The reference holds until the next call.
  Vector<WIDTH>& operator[](uint32_t key) {
    if (places_[key] == NONE) {
      places_[key] = uint32_t(keys.size());
      keys.push_back(key), rows.emplace_back();
    }
    return rows[places_[key]];
  }
  template <size_t N>
  void add(const Bag<N>& bag, const Vector<WIDTH>& slope) {
    size_t count = size_of(bag);
    for (size_t n = 0; n < count; ++n)
      add_scaled((*this)[bag[n]], 1 / std::sqrt(float(count)), slope);
  }
  void take_from(SparseRows& other) {
    for (size_t n = 0; n < other.keys.size(); ++n)
      add_scaled((*this)[other.keys[n]], 1, other.rows[n]);
    other.clear();
  }
  void clear() {
    for (uint32_t key : keys) places_[key] = NONE;
    keys.clear(), rows.clear();
  }

  std::vector<uint32_t> keys;
  std::vector<Vector<WIDTH>> rows;

 private:
  std::vector<uint32_t> places_;
};

class Gradient {
 public:
  // The slopes of what is made of a goal.
  struct OfReading {
    Vector<HIDDEN_WIDTH> hidden;
    Vector<RULE_WIDTH> for_rules;
    Vector<MARK_WIDTH> for_marks;
  };

  explicit Gradient(const Network& network);

  void of_selection(const Network::Request& request, Id label, const Network::PriorMarks& marks,
                    float slope, Vector<RULE_WIDTH>& of_request);
  void of_request(const Bag<56>& theorem, const Network::Request& request,
                  const Vector<RULE_WIDTH>& slope);
  void of_first_score(const Network::Reading& goal, Id label, const Marks& marks, float slope,
                      OfReading& of_goal);
  // `of_units` has the slope that the payoff gives them, and gets that of the effects.
  void of_judgement(const Network::Judgement& judgement, Id label, const Marks& marks, float slope,
                    Vector<MARK_WIDTH>& of_units, OfReading& of_goal);
  void of_payoff(const Network::Reading& goal, float total, const Vector<MARK_WIDTH>& expected,
                 float slope, OfReading& of_goal);
  void of_pieces(const Network::Reading& goal, const std::vector<Piece>& pieces,
                 const std::vector<float>& slopes, OfReading& of_goal);
  // Gives the slopes of the codes of the focus and of the other formulas.
  std::array<Network::Code, 2> of_reading(const Network::Reading& goal, OfReading& slope);
  void of_formula(const Bag<56>& features, const Network::Code& code, Network::Code of_code,
                  const Vector<MARK_WIDTH>& of_effect);
  // After the last example.
  void finish();

  std::unique_ptr<Layers> layers;
  SparseRows<GOAL_WIDTH> goal_words{FEATURES};
  SparseRows<RULE_WIDTH> rule_words{FEATURES}, rules;
  SparseRows<FORMULA_WIDTH> formula_words{FEATURES};

 private:
  const Network& network_;
  const Layers& weights_;
  SparseRows<MARK_WIDTH> rule_effects_;
};

}  // namespace mm
