// A chart parser that goes from right to left, and finds all trees that begin at each symbol.
//
// No rule is empty, so all that a rule needs after its first piece is known by then. That takes
// left recursion and any lookahead with no tables, and shows where a formula has two readings.
#include "terms/grammar.h"

#include <set>

namespace mm {
namespace {

constexpr size_t MAX_RULE_LENGTH = 200, WORK_PER_SYMBOL = 200;

uint64_t edge(uint32_t branch, Symbol constant) { return uint64_t(branch) << 32 | constant; }

}  // namespace

class Grammar::Chart {
 public:
  Chart(const Grammar& grammar, View<Symbol> symbols, Id at, Id limit)
      : grammar(grammar),
        db(grammar.db_),
        symbols(symbols),
        limit(limit),
        starting(symbols.size + 1),
        work_left(WORK_PER_SYMBOL * (symbols.size + 10)) {
    items.reserve(2 * symbols.size);
    for (uint32_t start = symbols.size; start-- > 0;) {
      first = uint32_t(items.size());
      if (!is_variable(symbols[start])) follow(0, start);
      else if (Id floating = db.floating_of(symbols[start], at); floating != NONE)
        add(floating, start + 1);
      for (uint32_t item = first; item < items.size(); ++item) step_over(0, item);
      starting[start] = {first, uint32_t(items.size()) - first};
    }
  }

  Term tree(uint32_t type, Terms& terms) {
    for (uint32_t item = first; item < items.size() && work_left; ++item)
      if (items[item].type == type && items[item].end == symbols.size) return build(item, terms, 1);
    return NONE;
  }

  uint32_t longest(uint32_t type) const {
    uint32_t end = 0;
    for (uint32_t item = first; item < items.size(); ++item)
      if (items[item].type == type) end = std::max(end, items[item].end);
    return end;
  }

 private:
  struct Item {
    Id head;
    uint32_t type, end;
    // Where its children are in `parts`, in the order in which they are written.
    uint32_t children;
    bool is_ambiguous;
  };

  void follow(uint32_t branch, uint32_t at) {
    if (!work_left) return;
    --work_left;
    for (Id axiom : grammar.branches_[branch].finished)
      if (axiom < limit) add(axiom, at);
    if (at == symbols.size) return;
    if (!is_variable(symbols[at]))
      if (auto next = grammar.by_constant_.find(edge(branch, symbols[at]));
          next != grammar.by_constant_.end())
        follow(next->second, at + 1);
    for (uint32_t n = 0; n < starting[at].size; ++n) step_over(branch, starting[at].start + n);
  }

  void step_over(uint32_t branch, uint32_t item) {
    work_left -= work_left > 0;
    for (auto [type, next] : grammar.branches_[branch].by_type)
      if (type == items[item].type) {
        taken.push_back(item);
        follow(next, items[item].end);
        taken.pop_back();
      }
  }

  void add(Id head, uint32_t end) {
    uint32_t type = grammar.type_of(db.formula(head)[0]);
    work_left -= std::min(work_left, items.size() - first);
    for (size_t other = first; other < items.size(); ++other)
      if (items[other].type == type && items[other].end == end) {
        items[other].is_ambiguous = true;
        return;
      }
    items.push_back({head, type, end, uint32_t(parts.size()), false});
    parts.insert(parts.end(), taken.begin(), taken.end());
  }

  Term build(uint32_t number, Terms& terms, uint32_t depth) {
    const Item& item = items[number];
    if (item.is_ambiguous || depth > MAX_FORMULA_DEPTH) return NONE;
    uint32_t arity = db.hypotheses(item.head).size, part = item.children;
    size_t start = stack.size();
    stack.resize(start + arity);
    for (Piece piece : grammar.notation_[item.head])
      if (piece.constant == NONE) {
        Term child = build(parts[part++], terms, depth + 1);
        if (child == NONE) return NONE;
        stack[start + piece.child] = child;
      }
    return terms.make_from(stack, item.head, arity);
  }

  const Grammar& grammar;
  const Database& db;
  View<Symbol> symbols;
  Id limit;
  std::vector<Item> items;
  // The items that begin at each symbol. Those of the symbol at hand begin at `first`.
  std::vector<Span> starting;
  uint32_t first = 0;
  std::vector<uint32_t> parts, taken;
  std::vector<Term> stack;
  size_t work_left;
};

Grammar::Grammar(const Database& db) : db_(db), notation_(db.statements.size()) {
  find_typecodes();
  for (Id id = 0; id < db.statements.size(); ++id)
    if (db.statements[id].kind == 'a' && type_of(db.formula(id)[0]) != NONE) add_axiom(id);
  if (branches_.size() == 1) throw Fault(Fault::invalid, "it has no syntax axioms");
  formula_type = type_of(db.symbols.find("wff"));
  Terms trial;
  for (Id id = 0; id < db.statements.size() && formula_type == NONE; ++id)
    if (View<Symbol> formula = db.formula(id); formula[0] == provable) {
      Chart chart(*this, {formula.first + 1, formula.size - 1}, id, NONE);
      for (uint32_t type = 0; type < typecodes.size() && formula_type == NONE; ++type)
        if (chart.tree(type, trial) != NONE) formula_type = type;
    }
  if (formula_type == NONE)
    throw Fault(Fault::invalid, "its syntax axioms build none of its statements");
}

void Grammar::find_typecodes() {
  std::set<Symbol> of_variables, of_hypotheses, of_axioms;
  for (Id id = 0; id < db_.statements.size(); ++id) {
    char kind = db_.statements[id].kind;
    if (kind != 'p')
      (kind == 'f'   ? of_variables
       : kind == 'e' ? of_hypotheses
                     : of_axioms)
          .insert(db_.formula(id)[0]);
  }
  provable = db_.symbols.find("|-");
  for (Symbol typecode : of_hypotheses)
    if (provable == NONE && !of_variables.count(typecode)) provable = typecode;
  if (provable == NONE || of_variables.count(provable))
    throw Fault(Fault::invalid, "it has no typecode such as `|-` that only marks what is proved");
  of_axioms.erase(provable);
  of_variables.merge(of_axioms);
  typecodes.assign(of_variables.begin(), of_variables.end());
  if (typecodes.size() > MAX_TYPES) throw Fault(Fault::too_large, "it has over 1,024 typecodes");
}

uint32_t Grammar::type_of(Symbol typecode) const {
  auto found = std::find(typecodes.begin(), typecodes.end(), typecode);
  return found == typecodes.end() ? NONE : uint32_t(found - typecodes.begin());
}

void Grammar::add_axiom(Id id) {
  View<Symbol> formula = db_.formula(id);
  View<Id> hypotheses = db_.hypotheses(id);
  if (formula.size == 1)
    throw Fault(Fault::invalid, "the syntax axiom " + in_quotes(db_.statements[id].label) +
                                    " is empty, so formulas have no single reading");
  // One with a `$e`, or with a variable twice, is no rule of a context-free grammar.
  bool is_rule = formula.size <= MAX_RULE_LENGTH &&
                 std::count_if(formula.begin(), formula.end(), is_variable) == hypotheses.size;
  for (Id hypothesis : hypotheses) is_rule &= db_.statements[hypothesis].kind == 'f';
  if (!is_rule) return;
  uint32_t branch = 0;
  for (Symbol symbol : View<Symbol>{formula.first + 1, formula.size - 1}) {
    uint32_t next = uint32_t(branches_.size());
    if (is_variable(symbol)) {
      Id floating = db_.floating_of(symbol, id);
      auto child = std::find(hypotheses.begin(), hypotheses.end(), floating) - hypotheses.begin();
      notation_[id].push_back({NONE, uint32_t(child)});
      uint32_t type = type_of(db_.formula(floating)[0]);
      auto& edges = branches_[branch].by_type;
      auto known =
          std::find_if(edges.begin(), edges.end(), [&](auto one) { return one.first == type; });
      branch = known == edges.end() ? edges.emplace_back(type, next).second : known->second;
    } else {
      notation_[id].push_back({symbol, NONE});
      branch = by_constant_.emplace(edge(branch, symbol), next).first->second;
    }
    if (branch == next) branches_.emplace_back();
  }
  branches_[branch].finished.push_back(id);
}

Term Grammar::parse(View<Symbol> symbols, uint32_t type, Id at, Id limit, Terms& terms) const {
  return Chart(*this, symbols, at, limit).tree(type, terms);
}

uint32_t Grammar::longest_formula(View<Symbol> symbols, Id at) const {
  return Chart(*this, symbols, at, at).longest(formula_type);
}

void Grammar::print(const Terms& terms, Term term, std::string& out) const {
  const Node& node = terms[term];
  if (node.is_work()) {
    (out += " $") += db_.name(typecodes[node.work_type()]);
    out += std::to_string(node.work_number() + 1);
  } else if (notation_[node.head].empty()) {
    (out += ' ') += db_.name(db_.formula(node.head)[1]);
  } else {
    for (Piece piece : notation_[node.head])
      if (piece.constant == NONE) print(terms, node.children[piece.child], out);
      else (out += ' ') += db_.name(piece.constant);
  }
}

}  // namespace mm
