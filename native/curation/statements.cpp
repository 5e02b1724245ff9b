#include "curation/statements.h"

#include <set>

#include "terms/matcher.h"
#include "terms/proof_trees.h"

namespace mm {
namespace {

constexpr int64_t FUEL = 100'000;
constexpr uint32_t NEXT_LETTERS = 4;

std::vector<Term> hypotheses_of(const Scheme& scheme) {
  std::vector<Term> found;
  for (Term premise : scheme.premises)
    if (premise != NONE && !std::count(found.begin(), found.end(), premise))
      found.push_back(premise);
  return found;
}

// Whether the values are distinct variables.
bool is_renaming(const Database& db, const Terms& terms, const std::vector<Term>& values) {
  auto is_variable = [&](Term value) {
    return terms[value].is_work() || db.statements[terms[value].head].kind == 'f';
  };
  return std::all_of(values.begin(), values.end(), is_variable) &&
         std::set<Term>(values.begin(), values.end()).size() == values.size();
}

}  // namespace

Statements::Statements(const Library& library)
    : library(library), choices_(library.grammar.typecodes.size()) {
  const Database& db = library.db;
  std::vector<uint32_t> uses(db.statements.size());
  for (Id id = 0; id < db.statements.size(); ++id)
    for (Id hypothesis : db.hypotheses(id)) ++uses[hypothesis];
  for (Id id = 0; id < db.statements.size(); ++id) {
    const Statement& statement = db.statements[id];
    if (statement.kind == 'f' && statement.scope_end == NONE)
      choices_[library.grammar.type_of(db.formula(id)[0])].push_back(id);
  }
  // Formulas go by the order of their declarations, as `ph`, `ps` and `ch` do.
  for (size_t type = 0; type < choices_.size(); ++type)
    if (type != library.grammar.formula_type)
      std::stable_sort(choices_[type].begin(), choices_[type].end(),
                       [&](Id a, Id b) { return uses[a] > uses[b]; });
}

Stated Statements::stated(ProofTerms& terms, const Scheme& scheme, Id place,
                          std::pair<Id, Id> foreign) const {
  const Database& db = library.db;
  Stated stated;
  std::vector<Id> names(scheme.variables.size(), NONE);
  std::set<Symbol> restricted;
  auto after =
      std::partition_point(db.boundaries.begin(), db.boundaries.end(),
                           [&](const Boundary& boundary) { return boundary.next <= place; });
  for (uint32_t last = after == db.boundaries.begin() ? NONE : after[-1].last_disjoint;
       last != NONE; last = db.disjoints[last].previous)
    for (Symbol variable : db.view(db.disjoints[last].variables)) restricted.insert(variable);
  auto is_free = [&](Id choice) {
    return choice < place && (choice < foreign.first || choice >= foreign.second) &&
           !restricted.count(db.formula(choice)[1]) &&
           !std::count(names.begin(), names.end(), choice);
  };
  // First the names that they have in the assertions, then one of the next letters, and then any.
  auto letters_between = [&](Id from, Id to) {
    std::string_view a = db.name(db.formula(from)[1]), b = db.name(db.formula(to)[1]);
    return a == b ? 0 : a.size() + b.size() == 2 ? uint32_t(b[0] - a[0]) : NONE;
  };
  for (uint32_t reach : {0u, NEXT_LETTERS, NONE})
    for (size_t n = 0; n < names.size(); ++n) {
      uint32_t type = terms.formulas[scheme.variables[n].work].work_type();
      Id own = scheme.variables[n].floating;
      if (reach != NONE && (own == NONE || type == library.grammar.formula_type)) continue;
      for (Id choice : choices_[type])
        if (names[n] == NONE && (reach == NONE || letters_between(own, choice) <= reach) &&
            is_free(choice))
          names[n] = choice;
    }
  stated.is_named = !std::count(names.begin(), names.end(), NONE);
  for (auto [type, count] : scheme.dummies) {
    const std::vector<Id>& choices = choices_[type];
    auto spare = std::count_if(choices.begin(), choices.end(), is_free);
    bool has_own = std::find_first_of(choices.begin(), choices.end(), names.begin(), names.end()) !=
                   choices.end();
    stated.has_dummies &= spare >= count && (spare || has_own);
  }
  std::vector<Term> stack;
  auto text_of = [&](Term formula) {
    for (Term part : subtrees(terms.formulas, formula))
      if (!terms.formulas[part].is_work())
        stated.last_syntax = std::max(stated.last_syntax, terms.formulas[part].head);
    Term named = rebuilt(terms.formulas, formula, stack, [&](Term leaf, const Node& node) {
      Id name = node.is_work() ? names[node.work_number()] : NONE;
      return name == NONE ? leaf : library.formulas[name];
    });
    return library.text_of(terms.formulas, named);
  };
  for (Term premise : hypotheses_of(scheme)) stated.hypotheses.push_back(text_of(premise));
  stated.conclusion = text_of(scheme.conclusion);
  for (auto [a, b] : scheme.apart)
    if (names[a] != NONE && names[b] != NONE)
      stated.disjoint.emplace_back(db.name(db.formula(names[a])[1]),
                                   db.name(db.formula(names[b])[1]));
  return stated;
}

std::optional<Stated> Statements::more_general(Id theorem) const {
  ProofTerms terms(library);
  const Scheme& scheme = terms.scheme_of(terms.of_theorem(theorem));
  if (scheme.conclusion == NONE) throw Fault(Fault::too_large, "it has no most general statement");
  std::vector<Id> essentials = library.db.essentials(theorem);
  Matcher matcher(terms.formulas);
  matcher.start(scheme.variables.size());
  bool is_same = matcher.match(scheme.conclusion, library.formulas[theorem]);
  for (size_t n = 0; n < essentials.size(); ++n)
    is_same &= n < scheme.premises.size() && scheme.premises[n] != NONE &&
               matcher.match(scheme.premises[n], library.formulas[essentials[n]]);
  if (is_same && is_renaming(library.db, terms.formulas, matcher.values)) return std::nullopt;
  return stated(terms, scheme, theorem);
}

std::vector<Twin> twins_of(ProofTerms& terms, const Scheme& scheme) {
  const Library& library = terms.library;
  std::vector<Term> hypotheses = hypotheses_of(scheme);
  Unifier unbound(terms.formulas);
  Ref query{scheme.conclusion, unbound.new_frame(scheme.variables.size())};
  std::vector<Id> labels;
  library.facts.find(terms.formulas, unbound, query, NONE, labels);
  if (!hypotheses.empty()) library.inferences.find(terms.formulas, unbound, query, NONE, labels);
  Matcher matcher(terms.formulas);
  std::vector<Twin> twins;
  for (Id label : labels) {
    const Rule& rule = library.rules[label];
    int64_t fuel = FUEL;
    matcher.start(rule.variables.size());
    if (matcher.match(rule.conclusion, scheme.conclusion) &&
        matcher.match_among(rule.premises, hypotheses, fuel))
      twins.push_back({label, rule.premises.size() == hypotheses.size() &&
                                  is_renaming(library.db, terms.formulas, matcher.values)});
  }
  return twins;
}

std::vector<Term> proofs_of_hypothesis(ProofTerms& terms, const Scheme& scheme, uint32_t hole) {
  const Library& library = terms.library;
  Unifier unbound(terms.formulas);
  uint32_t frame = unbound.new_frame(scheme.variables.size());
  Matcher matcher(terms.formulas);
  // Each label whose conclusion has the formula as an instance, with its variables' values.
  auto giving = [&](const Index& index, Term formula) {
    std::vector<Id> labels;
    std::vector<std::pair<Id, std::vector<Term>>> found;
    index.find(terms.formulas, unbound, {formula, frame}, NONE, labels);
    for (Id label : labels) {
      matcher.start(library.rules[label].variables.size());
      if (matcher.match(library.rules[label].conclusion, formula))
        found.emplace_back(label, matcher.values);
    }
    return found;
  };
  std::vector<Term> proofs;
  Term hypothesis = hole < scheme.premises.size() ? scheme.premises[hole] : NONE;
  if (hypothesis == NONE || terms.formulas[hypothesis].is_work()) return proofs;
  for (const auto& fact : giving(library.facts, hypothesis))
    proofs.push_back(terms.proofs.make(fact.first));
  if (!proofs.empty()) return proofs;
  for (const auto& [label, values] : giving(library.inferences, hypothesis)) {
    const std::vector<Term>& premises = library.rules[label].premises;
    if (premises.size() != 1 || !terms.formulas[premises[0]].is_work()) continue;
    Term part = values[terms.formulas[premises[0]].work_number()];
    if (part != NONE && part != hypothesis && !terms.formulas[part].is_work())
      for (const auto& fact : giving(library.facts, part))
        proofs.push_back(
            terms.proofs.make(label, std::vector<Term>{terms.proofs.make(fact.first)}));
  }
  return proofs;
}

bool implies(const Terms& formulas, const Scheme& one, const Scheme& other) {
  Matcher matcher(formulas);
  matcher.start(one.variables.size());
  int64_t fuel = FUEL;
  return matcher.match(one.conclusion, other.conclusion) &&
         matcher.match_among(hypotheses_of(one), hypotheses_of(other), fuel);
}

}  // namespace mm
