// The grammar that a database's syntax axioms make: strings to trees, and back.
#pragma once

#include <map>
#include <unordered_map>

#include "terms/terms.h"

namespace mm {

// Trees are walked by recursion, also in Python.
constexpr uint32_t MAX_FORMULA_DEPTH = 250;

class Grammar {
 public:
  // Throws a `Fault` that says why the database has none.
  explicit Grammar(const Database& db);

  // Variables are those of the statement `at`, and syntax axioms those before `limit`.
  // NONE if there is no tree, or more than one.
  Term parse(View<Symbol> symbols, uint32_t type, Id at, Id limit, Terms& terms) const;
  // How many of the first symbols are a formula at the most.
  uint32_t longest_formula(View<Symbol> symbols, Id at) const;
  // A work variable is written as `$wff1`.
  void print(const Terms& terms, Term term, std::string& out) const;

  // NONE for a typecode that is no type.
  uint32_t type_of(Symbol typecode) const;
  bool is_syntax_axiom(Id id) const { return !notation_[id].empty(); }

  // The typecode of what is proved, and the type of what follows it.
  Symbol provable = NONE;
  uint32_t formula_type = NONE;
  std::vector<Symbol> typecodes;

 private:
  class Chart;

  // The syntax axioms share one trie. An edge takes a constant, or any tree of a type.
  struct Branch {
    std::vector<std::pair<uint32_t, uint32_t>> by_type;
    std::vector<Id> finished;
  };
  // A constant, or else the number of a child.
  struct Piece {
    Symbol constant;
    uint32_t child;
  };

  void find_typecodes();
  void add_axiom(Id id);

  const Database& db_;
  std::vector<Branch> branches_{1};
  std::unordered_map<uint64_t, uint32_t> by_constant_;
  std::vector<std::vector<Piece>> notation_;
};

}  // namespace mm
