#include "bindings/bindings.h"

#include "search/lookahead.h"
#include "search/steps.h"
#include "terms/deduction.h"
#include "terms/proof_trees.h"
#include "verify/proof_reading.h"
#include "verify/verifier.h"

using namespace nb::literals;
using namespace mm;

namespace {

std::optional<uint32_t> unless_none(uint32_t number) {
  return number == NONE ? std::nullopt : std::optional(number);
}

// A path need not be UTF-8.
nb::object path_text(const std::string& path) {
  return nb::steal(PyUnicode_DecodeFSDefaultAndSize(path.data(), Py_ssize_t(path.size())));
}

Id theorem_at(const Database& db, Id id) {
  if (db.statements.at(id).kind != 'p') throw std::invalid_argument("not a theorem");
  return id;
}

std::tuple<uint32_t, size_t, size_t> span_of(const Database& db, std::string_view part) {
  uint32_t file = db.file_of(part.data());
  size_t start = size_t(part.data() - db.files.at(file).text.data());
  return {file, start, start + part.size()};
}

nb::object nested(const Terms& terms, Term term) {
  nb::list parts;
  parts.append(terms[term].head);
  for (Term child : terms[term]) parts.append(nested(terms, child));
  return nb::tuple(parts);
}

// As far as they are symbols.
std::vector<Symbol> symbols_of(const Database& db, const std::vector<std::string_view>& words) {
  std::vector<Symbol> symbols;
  for (std::string_view word : words) {
    if (db.symbols.find(word) == NONE) break;
    symbols.push_back(db.symbols.find(word));
  }
  return symbols;
}

using StepRow = std::tuple<std::string, uint32_t, std::optional<Id>, std::vector<std::string_view>,
                           std::vector<uint32_t>>;

void bind_faults(nb::module_& module) {
  nb::class_<Fault>(module, "Fault")
      .def_prop_ro("kind",
                   [](const Fault& fault) {
                     const char* names[] = {"invalid", "incomplete", "too_large", "unreadable",
                                            "remark"};
                     return names[fault.kind];
                   })
      .def_prop_ro("file", [](const Fault& fault) { return path_text(fault.file); })
      .def_ro("cause", &Fault::cause)
      .def_ro("line", &Fault::line)
      .def_ro("label", &Fault::label)
      .def_ro("step", &Fault::step)
      .def_ro("expected", &Fault::expected)
      .def_ro("found", &Fault::found);
  PyObject* refusal = PyErr_NewException("proofgauge.metamath._native.Refusal", nullptr, nullptr);
  module.attr("Refusal") = nb::handle(refusal);
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Fault& fault) {
          PyErr_SetObject(static_cast<PyObject*>(type), nb::cast(fault, nb::rv_policy::copy).ptr());
        }
      },
      refusal);
}

void bind_database(nb::module_& module) {
  nb::class_<Database>(module, "Database")
      .def_ro("remarks", &Database::remarks)
      .def("kinds",
           [](const Database& db) {
             std::string kinds;
             for (const Statement& statement : db.statements) kinds += statement.kind;
             return kinds;
           })
      .def("find", [](const Database& db,
                      std::string_view label) { return unless_none(db.labels.find(label)); })
      .def("has_symbol",
           [](const Database& db, std::string_view word) { return db.symbols.find(word) != NONE; })
      .def("label", [](const Database& db, Id id) { return db.statements.at(id).label; })
      .def("comment",
           [](const Database& db, Id id) { return std::string(db.statements.at(id).comment); })
      .def("proof",
           [](const Database& db, Id id) { return db.statements[theorem_at(db, id)].proof; })
      .def("formula", [](const Database& db,
                         Id id) { return db.text_of(db.view(db.statements.at(id).formula)); })
      .def("hypotheses",
           [](const Database& db, Id id) {
             View<Id> found = db.view(db.statements.at(id).hypotheses);
             return std::vector<Id>(found.begin(), found.end());
           })
      .def("disjoint",
           [](const Database& db, Id id) {
             std::vector<std::vector<std::string_view>> groups(1);
             for (Symbol variable : db.view(db.statements.at(id).disjoint))
               if (variable == NONE) groups.emplace_back();
               else groups.back().push_back(db.name(variable));
             groups.pop_back();
             return groups;
           })
      .def("can_cite",
           [](const Database& db, Id citing, Id cited) {
             return cited < db.statements.size() && db.can_cite(citing, cited);
           })
      .def("line",
           [](const Database& db, Id id) { return db.line_of(db.statements.at(id).label.data()); })
      .def("start",
           [](const Database& db, Id id) {
             const Statement& statement = db.statements.at(id);
             auto [file, start, end] = span_of(db, statement.label);
             bool has_comment = !statement.comment.empty();
             return std::tuple(
                 file, has_comment ? std::get<1>(span_of(db, statement.comment)) : start, start);
           })
      .def("proof_span", [](const Database& db,
                            Id id) { return span_of(db, db.statements[theorem_at(db, id)].proof); })
      .def("boundaries",
           [](const Database& db) {
             std::vector<std::tuple<Id, uint32_t, size_t>> found;
             for (const Boundary& boundary : db.boundaries)
               if (!boundary.has_essentials) {
                 auto [file, start, _] = span_of(db, {boundary.last, 1});
                 found.emplace_back(boundary.next, file, start + 1);
               }
             return found;
           })
      .def("paths",
           [](const Database& db) {
             nb::list paths;
             for (const File& file : db.files) paths.append(path_text(file.path));
             return paths;
           })
      .def("text",
           [](const Database& db, size_t file) {
             return nb::bytes(db.files.at(file).text.data(), db.files[file].text.size());
           })
      .def("includes",
           [](const Database& db, size_t file) {
             std::vector<std::tuple<size_t, size_t, std::optional<uint32_t>>> found;
             for (auto [command, brought] : db.files.at(file).includes) {
               auto [_, start, end] = span_of(db, command);
               found.emplace_back(start, end, unless_none(brought));
             }
             return found;
           })
      .def("cited",
           [](const Database& db, Id id) {
             std::vector<Step> steps;
             read_proof(db, id, db.statements[theorem_at(db, id)].proof, steps);
             return assertions_among(db, std::move(steps));
           })
      .def("undeclared",
           [](const Database& db, Id id, std::vector<std::pair<std::string, std::string>> pairs) {
             auto is_declared = [&](const auto& pair) {
               return db.declares_disjoint(theorem_at(db, id), db.symbols.find(pair.first),
                                           db.symbols.find(pair.second));
             };
             pairs.erase(std::remove_if(pairs.begin(), pairs.end(), is_declared), pairs.end());
             return pairs;
           })
      .def("verify", &verify_all, Unlocked())
      .def(
          "check",
          [](const Database& db, Id id, std::string_view text) {
            CheckResult result = check_answer(db, theorem_at(db, id), text);
            std::vector<std::pair<std::string_view, std::string_view>> pairs;
            for (auto [a, b] : result.extra_disjoint) pairs.emplace_back(db.name(a), db.name(b));
            return std::tuple(result.fault, result.assertions, pairs);
          },
          Unlocked())
      .def(
          "recode",
          [](const Database& db, Id id, std::string_view text, bool compressed, uint32_t room) {
            Terms terms;
            Term root = proof_tree(db, theorem_at(db, id), text, terms);
            return compressed ? compressed_proof(db, db.hypotheses(id), terms, root, room)
                              : normal_proof(db, terms, root);
          },
          "theorem"_a, "text"_a, "compressed"_a, "room"_a = 0, Unlocked());
  module.def("read_database", [](nb::bytes path) {
    std::string name(path.c_str(), path.size());
    nb::gil_scoped_release unlocked;
    return read_database(name);
  });
}

void bind_library(nb::module_& module) {
  nb::class_<Library>(module, "Library")
      .def(
          "__init__",
          [](Library* library, const Database& db, const std::vector<Id>& barred) {
            nb::gil_scoped_release unlocked;
            new (library) Library(db, barred);
          },
          nb::keep_alive<1, 2>())
      .def_prop_ro("provable",
                   [](const Library& library) { return library.db.name(library.grammar.provable); })
      .def_prop_ro(
          "formula_type",
          [](const Library& library) {
            return library.db.name(library.grammar.typecodes[library.grammar.formula_type]);
          })
      .def("is_usable",
           [](const Library& library, Id id) { return library.rules.at(id).is_usable; })
      .def("longest_formula",
           [](const Library& library, Id id, const std::vector<std::string_view>& words) {
             std::vector<Symbol> symbols = symbols_of(library.db, words);
             return library.grammar.longest_formula({symbols.data(), uint32_t(symbols.size())},
                                                    theorem_at(library.db, id));
           })
      .def("proof_of_steps",
           [](const Library& library, Id id, const std::vector<StepRow>& rows, bool is_ordered) {
             std::vector<WrittenStep> steps;
             for (const auto& [name, line, label, words, premises] : rows) {
               steps.push_back(
                   {name, line, label.value_or(NONE), symbols_of(library.db, words), premises});
               if (steps.back().formula.size() < words.size() ||
                   label.value_or(0) >= library.rules.size())
                 throw std::out_of_range("no such symbol or statement");
             }
             nb::gil_scoped_release unlocked;
             return proof_of_steps(library, theorem_at(library.db, id), steps, is_ordered);
           })
      .def("tree",
           [](const Library& library, Id id) {
             return library.formulas.at(id) == NONE ? nb::none()
                                                    : nested(library.terms, library.formulas[id]);
           })
      .def(
          "trace",
          [](const Library& library, Id id, std::optional<std::string> proof) {
            std::string_view own = library.db.statements[theorem_at(library.db, id)].proof;
            std::vector<std::tuple<Id, std::string, decltype(TracedStep::substitutions),
                                   std::vector<uint32_t>>>
                rows;
            for (TracedStep& step : trace(library, id, proof ? *proof : own))
              rows.emplace_back(step.label, std::move(step.formula), std::move(step.substitutions),
                                std::move(step.premises));
            return rows;
          },
          "theorem"_a, "proof"_a = nb::none(), Unlocked());
}

void bind_environment(nb::module_& module) {
  nb::class_<Environment>(module, "Environment")
      .def(nb::init<const Library&, Id>(), nb::keep_alive<1, 2>())
      .def_ro("root", &Environment::root)
      .def_rw("foreign", &Environment::foreign)
      .def("apply", &Environment::apply)
      .def(
          "apply_all",
          [](Environment& environment, const std::vector<std::pair<Term, std::string>>& batch) {
            std::vector<std::optional<std::vector<Term>>> results;
            for (const auto& [goal, step] : batch) results.push_back(environment.apply(goal, step));
            return results;
          },
          Unlocked())
      .def("fitting", &Environment::fitting, "goal"_a, "position"_a = 0, Unlocked())
      .def("text_of",
           [](Environment& environment, Term goal) {
             environment.load(goal, 0);
             return environment.text_of(goal);
           })
      .def("assemble", &Environment::assemble, Unlocked())
      .def(
          "generalisation",
          [](Environment& environment) { return unless_none(environment.generalisation()); },
          Unlocked());
  nb::class_<Lookahead>(module, "Lookahead")
      .def(
          "__init__",
          [](Lookahead* lookahead, Environment& environment, int64_t fuel) {
            nb::gil_scoped_release unlocked;
            new (lookahead) Lookahead(environment, fuel);
          },
          nb::keep_alive<1, 2>())
      .def("moves", &Lookahead::moves, Unlocked())
      .def("closing", &Lookahead::closing);
}

}  // namespace

NB_MODULE(_native, module) {
  // Databases are cached until the process ends.
  nb::set_leak_warnings(false);
  bind_faults(module);
  bind_database(module);
  bind_library(module);
  bind_environment(module);
  bind_learning(module);
  bind_curation(module);
}
