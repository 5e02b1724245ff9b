#include <nanobind/stl/map.h>

#include "bindings/bindings.h"
#include "curation/corpus.h"
#include "curation/digrams.h"
#include "curation/shortener.h"
#include "curation/statements.h"
#include "learning/proof_graphs.h"
#include "search/environment.h"

using namespace mm;

namespace {

// A hole is -1 minus its number.
int64_t head_for_python(uint32_t head) {
  return head & WORK ? -1 - int64_t(head % MAX_WORK_VARIABLES) : int64_t(head);
}

const Scheme* proved_by(ProofTerms& terms, Term term) {
  const Scheme& scheme = terms.scheme_of(terms.checked(term));
  return scheme.conclusion == NONE ? nullptr : &scheme;
}

void bind_terms(nb::module_& module) {
  module.def("outline_of", [](const Library& library, Id theorem) {
    std::vector<std::pair<int64_t, std::vector<uint32_t>>> steps;
    for (OutlineStep& step : outline_of(library, theorem))
      steps.emplace_back(head_for_python(step.label), std::move(step.premises));
    return steps;
  });
  nb::class_<Production>(module, "Production")
      .def_ro("term", &Production::term)
      .def_ro("uses", &Production::uses)
      .def_ro("saving", &Production::saving)
      .def_ro("variants", &Production::variants);
  nb::class_<Compression>(module, "Compression")
      .def_ro("before", &Compression::before)
      .def_ro("after", &Compression::after)
      .def_ro("productions", &Compression::productions);
  nb::class_<ProofTerms>(module, "ProofTerms")
      .def(nb::init<const Library&>(), nb::keep_alive<1, 2>())
      .def("make",
           [](ProofTerms& terms, int64_t head, const std::vector<Term>& children) {
             for (Term child : children) terms.checked(child);
             if (head < 0 && -head <= MAX_WORK_VARIABLES && children.empty())
               return terms.hole(uint32_t(-1 - head));
             if (terms.library.rules.at(size_t(head)).premises.size() != children.size())
               throw std::invalid_argument("one for each premise");
             return terms.proofs.make(Id(head), children);
           })
      .def("parts",
           [](const ProofTerms& terms, Term term) {
             const Node& node = terms.proofs[terms.checked(term)];
             return std::pair(head_for_python(node.head),
                              std::vector<Term>(node.begin(), node.end()));
           })
      .def("size", [](const ProofTerms& terms,
                      Term term) { return terms.proofs[terms.checked(term)].size; })
      .def("of_theorem", &ProofTerms::of_theorem)
      .def("tidied", [](ProofTerms& terms, Term term) { return terms.tidied(terms.checked(term)); })
      .def("expanded", [](ProofTerms& terms, Term term,
                          uint32_t most) { return terms.expanded(terms.checked(term), most); })
      .def("twins",
           [](ProofTerms& terms, Term term) {
             std::vector<std::pair<Id, bool>> found;
             if (const Scheme* scheme = proved_by(terms, term))
               for (Twin twin : twins_of(terms, *scheme))
                 found.emplace_back(twin.label, twin.is_same);
             return found;
           })
      .def("discharged",
           [](ProofTerms& terms, Term term) {
             std::vector<Term> found;
             const Scheme* scheme = proved_by(terms, term);
             std::vector<Term> arguments;
             for (uint32_t hole = 0; scheme && hole < scheme->premises.size(); ++hole)
               arguments.push_back(terms.hole(hole));
             for (uint32_t hole = 0; hole < arguments.size() && found.empty(); ++hole)
               for (Term proof : proofs_of_hypothesis(terms, *scheme, hole)) {
                 arguments[hole] = proof;
                 found.push_back(terms.filled(term, arguments));
               }
             for (Term& one : found) one = terms.tidied(one);
             return found;
           })
      .def("overlaps",
           [](ProofTerms& terms, Term term, const std::vector<Term>& others) {
             const Scheme* one = proved_by(terms, term);
             return std::any_of(others.begin(), others.end(), [&](Term another) {
               const Scheme* other = proved_by(terms, another);
               return one && other &&
                      (implies(terms.formulas, *one, *other) ||
                       implies(terms.formulas, *other, *one));
             });
           })
      .def("compress_proofs",
           [](ProofTerms& terms, const std::vector<Id>& theorems, const std::vector<Id>& barred,
              uint32_t uses, uint32_t holes, uint32_t steps) {
             return compress_proofs(terms, theorems, barred, {uses, holes, steps});
           })
      .def("compress_terms",
           [](ProofTerms& terms, const std::vector<Term>& roots, uint32_t uses, uint32_t holes) {
             for (Term root : roots) terms.checked(root);
             return compress_terms(terms, roots, {uses, holes, NONE});
           });
  nb::class_<Stated>(module, "Stated")
      .def_ro("hypotheses", &Stated::hypotheses)
      .def_ro("conclusion", &Stated::conclusion)
      .def_ro("disjoint", &Stated::disjoint)
      .def_ro("is_named", &Stated::is_named)
      .def_ro("has_dummies", &Stated::has_dummies)
      .def_ro("last_syntax", &Stated::last_syntax);
  nb::class_<Statements>(module, "Statements")
      .def(nb::init<const Library&>(), nb::keep_alive<1, 2>())
      .def("stated",
           [](const Statements& statements, ProofTerms& terms, Term term, Id place,
              std::pair<Id, Id> foreign) {
             if (&statements.library != &terms.library)
               throw std::invalid_argument("another library");
             const Scheme* scheme = proved_by(terms, term);
             return scheme ? std::optional(statements.stated(terms, *scheme, place, foreign))
                           : std::nullopt;
           })
      .def("more_general", &Statements::more_general, Unlocked());
}

void bind_changes(nb::module_& module) {
  nb::class_<Corpus>(module, "Corpus")
      .def(nb::init<const ProofTerms&, const std::vector<Id>&>(), nb::keep_alive<1, 2>())
      .def("uses_of", &Corpus::uses_of, nb::arg(), nb::arg(), nb::arg(), nb::arg("among").none(),
           nb::arg("lemma") = nb::none())
      .def("replacements", &Corpus::replacements);
  module.def(
      "replaced",
      [](const Library& library, Id theorem, const std::vector<Replacement>& replacements) {
        Rewriting rewriting(library, theorem, library.db.statements.at(theorem).proof);
        for (const Replacement& replacement : replacements) rewriting.replace(replacement);
        return rewriting.text();
      },
      Unlocked());
  nb::class_<Conventions>(module, "Conventions")
      .def(
          "__init__",
          [](Conventions* conventions, const Database& db, const std::map<Id, Id>& dependencies,
             const std::vector<Id>& discouraged, std::vector<Id> mathboxes) {
            std::vector<Conventions::Dependency> listed;
            for (auto [label, last] : dependencies) listed.push_back({label, last});
            new (conventions) Conventions(db, listed, discouraged, std::move(mathboxes));
          },
          nb::keep_alive<1, 2>())
      .def(
          "impose_on",
          [](const Conventions& conventions, Environment& environment) {
            environment.state.filter.emplace(conventions, environment.state.theorem);
          },
          nb::keep_alive<2, 1>());
  nb::class_<Shortener>(module, "Shortener")
      .def(nb::init<const Library&, const Conventions&>(), nb::keep_alive<1, 2>(),
           nb::keep_alive<1, 3>())
      .def(
          "shorten",
          [](const Shortener& shortener, Id theorem, std::string_view proof) {
            Shortened made = shortener.shorten(theorem, proof);
            return std::tuple(made.proof, made.size.bytes, made.size.steps);
          },
          Unlocked());
}

}  // namespace

void bind_curation(nb::module_& module) {
  bind_terms(module);
  bind_changes(module);
  module.attr("STEP_FEATURES") = STEP_FEATURES;
  module.attr("STEP_VOCABULARY") = STEP_VOCABULARY;
  module.def(
      "graph_of",
      [](const Library& library, Id theorem, std::optional<uint32_t> inlined) {
        ProofGraph graph = graph_of(library, theorem, inlined.value_or(NONE));
        return nb::make_tuple(bytes_of(graph.features), bytes_of(graph.edges),
                              bytes_of(graph.labels), bytes_of(graph.is_inlined));
      },
      nb::arg(), nb::arg(), nb::arg("inlined") = nb::none());
}
