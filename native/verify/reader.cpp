// Reads a database in one pass, and enforces all of the specification but the proofs.
//
// Most of a database is proofs and comments, which are passed over with `memchr`. The rest of the
// time goes into looking up math symbols.
#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <map>

#include "verify/database.h"
#include "verify/scanner.h"

namespace mm {
namespace {

namespace fs = std::filesystem;

constexpr size_t MAX_BYTES = 1 << 30, MAX_BLOCKS = 1000, MAX_INCLUDE_DEPTH = 100;
// A file with many hypotheses and many assertions in one scope has frames of quadratic size.
constexpr size_t FRAME_ALLOWANCE = 1 << 24, FRAME_WORK_PER_BYTE = 4;

bool is_label_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
         c == '_' || c == '.';
}

[[noreturn]] void refuse(std::string_view at, std::string cause,
                         Fault::Kind kind = Fault::invalid) {
  throw Fault(kind, std::move(cause), at.data());
}

class Reader {
 public:
  explicit Reader(Database& db) : db(db) {}

  void read(const std::string& path) {
    try {
      read_file(path, {});
    } catch (Fault& fault) {
      fault.label = label;
      fault.file = path;
      db.locate(fault);
      throw;
    }
  }

 private:
  struct SymbolState {
    bool is_active = true;
    Id floating = NONE;
    // The last statement that was seen to have it.
    size_t seen_in = 0;
  };

  // What to go back to at the end of a block.
  struct Block {
    std::string_view opening;
    size_t variables, hypotheses, essentials;
    uint32_t last_disjoint;
  };

  SymbolState& state(Symbol symbol) { return states[symbol >> 1]; }

  std::string_view load(const fs::path& path, std::string_view command) {
    auto fail = [&](const std::string& cause) {
      if (command.empty()) throw Fault(Fault::unreadable, cause);
      refuse(command, "cannot include " + in_quotes(path.filename().string()) + ": " + cause);
    };
    std::error_code error;
    // A device or a pipe might never end.
    if (!fs::is_regular_file(path, error)) fail(error ? error.message() : "it is not a plain file");
    size_t size = fs::file_size(path, error);
    if (error) fail(error.message());
    if ((bytes += size) > MAX_BYTES) fail("the database is over 1 GB");
    File& file = db.files.emplace_back();
    file.path = path.string();
    file.bytes.reset(new char[size + 1]);
    std::ifstream stream(path, std::ios::binary);
    if (!stream.read(file.bytes.get(), std::streamsize(size))) fail(std::strerror(errno));
    file.text = {file.bytes.get(), size};
    if (command.empty()) db.numbers.reserve(bytes / 4);
    if (command.empty()) db.statements.reserve(bytes / 256);
    return file.text.substr(file.text.substr(0, 3) == "\xEF\xBB\xBF" ? 3 : 0);
  }

  static fs::path identity(const fs::path& path) {
    std::error_code error;
    fs::path resolved = fs::canonical(path, error);
    return error ? path : resolved;
  }

  void read_file(const fs::path& path, std::string_view command) {
    std::string_view text = load(path, command);
    File& file = db.files.back();
    bool& is_open = opened[identity(path)] = true;
    require_characters(text);
    Scanner scanner(text);
    for (std::string_view token; !(token = scanner.next()).empty(); scanner.comment = label = {}) {
      if (token == "${") open_block(token);
      else if (token == "$}") close_block(token);
      else if (token == "$c" || token == "$v") declare(scanner, token);
      else if (token == "$d") read_disjoint(scanner, token);
      else if (token == "$[") include(scanner, token, file);
      else read_labelled(scanner, token);
      if (blocks.empty())
        db.boundaries.push_back(
            {scanner.position() - 1, Id(db.statements.size()), last_disjoint, !essentials.empty()});
    }
    if (!blocks.empty()) refuse(blocks.back().opening, "this block is never closed");
    is_open = false;
  }

  void include(Scanner& scanner, std::string_view opening, File& from) {
    std::string_view name = scanner.next(), closing = scanner.next();
    if (!blocks.empty()) refuse(opening, "a file cannot be included inside a block");
    if (closing != "$]" || name.find('$') != name.npos)
      refuse(opening, "`$[` takes one file name and then `$]`");
    std::string_view command(opening.data(), closing.data() + 2 - opening.data());
    // The specification leaves open what the name is relative to.
    fs::path path = fs::path(from.path).parent_path() / name;
    std::error_code error;
    for (fs::path other : {fs::path(db.files[0].path).parent_path() / name, fs::path(name)})
      if (!fs::exists(path, error) && fs::exists(other, error)) path = other;
    auto known = opened.find(identity(path));
    from.includes.emplace_back(command, known == opened.end() ? uint32_t(db.files.size()) : NONE);
    if (known == opened.end()) {
      if (++depth > MAX_INCLUDE_DEPTH)
        refuse(opening, "includes are nested over 100 deep", Fault::too_large);
      read_file(path, command);
      --depth;
    } else if (known->second && db.remarks.size() < 10) {
      std::string cause =
          "an include cycle: " + in_quotes(name) + " is being read, so this is ignored";
      db.locate(db.remarks.emplace_back(Fault::remark, cause, opening.data()));
    }
  }

  void open_block(std::string_view token) {
    if (blocks.size() == MAX_BLOCKS)
      refuse(token, "blocks are nested over 1,000 deep", Fault::too_large);
    blocks.push_back(
        {token, variables.size(), hypotheses.size(), essentials.size(), last_disjoint});
  }

  void close_block(std::string_view token) {
    if (blocks.empty()) refuse(token, "`$}` closes no block");
    const Block& block = blocks.back();
    for (; variables.size() > block.variables; variables.pop_back())
      state(variables.back()).is_active = false;
    for (; hypotheses.size() > block.hypotheses; hypotheses.pop_back()) {
      Statement& hypothesis = db.statements[hypotheses.back()];
      hypothesis.scope_end = Id(db.statements.size());
      if (hypothesis.kind == 'f') state(db.view(hypothesis.formula)[1]).floating = NONE;
    }
    essentials.resize(block.essentials);
    last_disjoint = block.last_disjoint;
    blocks.pop_back();
  }

  static void require_symbol(std::string_view token, std::string_view start, std::string_view end) {
    if (token.empty()) refuse(start, "the file ends inside this statement");
    if (token.find('$') != token.npos)
      refuse(token,
             "expected a math symbol or " + in_quotes(end) + ", and found " + in_quotes(token));
  }

  void declare(Scanner& scanner, std::string_view keyword) {
    bool are_variables = keyword == "$v";
    if (!are_variables && !blocks.empty()) refuse(keyword, "`$c` cannot stand inside a block");
    size_t count = 0;
    for (std::string_view token; (token = scanner.next()) != "$."; ++count) {
      require_symbol(token, keyword, "$.");
      if (db.labels.find(token) != NONE) refuse(token, in_quotes(token) + " is a label already");
      Symbol symbol = db.symbols.find(token);
      if (symbol == NONE) {
        symbol = Symbol(2 * db.symbol_names.size() + are_variables);
        db.symbols.add(token, symbol);
        db.symbol_names.push_back(token);
        db.floatings.emplace_back();
        states.emplace_back();
      } else if (state(symbol).is_active || !are_variables) {
        refuse(token, in_quotes(token) + " is declared already");
      }
      state(symbol).is_active = true;
      if (are_variables) variables.push_back(symbol);
    }
    if (!count) refuse(keyword, in_quotes(keyword) + " needs a symbol");
  }

  Span read_symbols(Scanner& scanner, std::string_view start, std::string_view end, bool typed) {
    Span span{uint32_t(db.numbers.size()), 0};
    for (std::string_view token; (token = scanner.next()) != end; ++span.size) {
      Symbol symbol = db.symbols.find(token);
      if (symbol == NONE) {
        require_symbol(token, start, end);
        refuse(token, in_quotes(token) + " is not declared");
      }
      if (is_variable(symbol)) {
        if (!state(symbol).is_active) refuse(token, in_quotes(token) + " is out of scope");
        if (typed && span.size && state(symbol).floating == NONE)
          refuse(token, in_quotes(token) + " has no active `$f`");
      }
      db.numbers.push_back(symbol);
    }
    return span;
  }

  void read_disjoint(Scanner& scanner, std::string_view keyword) {
    Span span = read_symbols(scanner, keyword, "$.", false);
    if (span.size < 2) refuse(keyword, "`$d` needs two variables");
    ++visit;
    for (Symbol symbol : db.view(span)) {
      if (!is_variable(symbol))
        refuse(keyword, in_quotes(db.name(symbol)) + " in `$d` is a constant");
      if (state(symbol).seen_in == visit)
        refuse(keyword, "`$d` names " + in_quotes(db.name(symbol)) + " twice");
      state(symbol).seen_in = visit;
    }
    db.disjoints.push_back({span, last_disjoint});
    last_disjoint = uint32_t(db.disjoints.size() - 1);
  }

  void read_labelled(Scanner& scanner, std::string_view token) {
    if (!std::all_of(token.begin(), token.end(), is_label_character))
      refuse(token, "expected a label or a statement, and found " + in_quotes(token));
    Statement statement;
    statement.label = token;
    statement.comment = scanner.comment;
    statement.last_disjoint = last_disjoint;
    std::string_view keyword = scanner.next();
    if (keyword != "$f" && keyword != "$e" && keyword != "$a" && keyword != "$p")
      refuse(token, "the label " + in_quotes(token) + " needs `$f`, `$e`, `$a` or `$p` after it");
    if (Id earlier = db.labels.find(token); earlier != NONE)
      refuse(token, "the label " + in_quotes(token) + " is used already, on line " +
                        std::to_string(db.line_of(db.statements[earlier].label.data())));
    if (db.symbols.find(token) != NONE)
      refuse(token, in_quotes(token) + " is a math symbol already");
    label = token;
    char kind = statement.kind = keyword[1];
    statement.formula = read_symbols(scanner, token, kind == 'p' ? "$=" : "$.", kind != 'f');
    if (!statement.formula.size || is_variable(db.view(statement.formula)[0]))
      refuse(token, "a statement must begin with a constant");
    Id id = Id(db.statements.size());
    if (kind == 'f') give_type(statement, id);
    if (kind == 'e') essentials.push_back(id);
    if (kind == 'p') statement.proof = pass_proof(scanner);
    if (statement.is_hypothesis()) hypotheses.push_back(id);
    else make_frame(statement);
    db.statements.push_back(statement);
    db.labels.add(token, id);
  }

  void give_type(const Statement& statement, Id id) {
    View<Symbol> formula = db.view(statement.formula);
    if (formula.size != 2 || !is_variable(formula[1]))
      refuse(label, "`$f` takes a constant and a variable");
    std::string name = in_quotes(db.name(formula[1]));
    if (state(formula[1]).floating != NONE) refuse(label, name + " has an active `$f` already");
    std::vector<Id>& earlier = db.floatings[formula[1] >> 1];
    if (!earlier.empty() && db.formula(earlier[0])[0] != formula[0])
      refuse(label, name + " has another type in " + in_quotes(db.statements[earlier[0]].label));
    earlier.push_back(state(formula[1]).floating = id);
  }

  std::string_view pass_proof(Scanner& scanner) {
    const char* start = scanner.position();
    std::string_view end = scanner.next_keyword();
    if (end.empty()) refuse(label, "the file ends inside this proof");
    if (end != "$.")
      refuse(end, "expected `$.` at the end of the proof, and found " + in_quotes(end));
    return {start, size_t(end.data() - start)};
  }

  void make_frame(Statement& assertion) {
    ++visit;
    frame = essentials;
    auto take_variables = [&](Span formula) {
      frame_work += 1 + formula.size / 4;
      for (Symbol symbol : db.view(formula))
        if (is_variable(symbol) && state(symbol).seen_in != visit) {
          state(symbol).seen_in = visit;
          frame.push_back(state(symbol).floating);
        }
    };
    take_variables(assertion.formula);
    for (Id essential : essentials) take_variables(db.statements[essential].formula);
    std::sort(frame.begin(), frame.end());
    assertion.hypotheses = store(frame);
    frame.clear();
    for (uint32_t at = last_disjoint; at != NONE; at = db.disjoints[at].previous) {
      size_t before = frame.size();
      frame_work += db.disjoints[at].variables.size / 2;
      for (Symbol variable : db.view(db.disjoints[at].variables))
        if (state(variable).seen_in == visit) frame.push_back(variable);
      if (frame.size() - before > 1) frame.push_back(NONE);
      else frame.resize(before);
    }
    assertion.disjoint = store(frame);
    if (frame_work > FRAME_ALLOWANCE + FRAME_WORK_PER_BYTE * bytes || db.numbers.size() > NONE / 2)
      refuse(label, "too many hypotheses and `$d` are active for too many assertions",
             Fault::too_large);
  }

  Span store(const std::vector<uint32_t>& numbers) {
    frame_work += numbers.size();
    db.numbers.insert(db.numbers.end(), numbers.begin(), numbers.end());
    return {uint32_t(db.numbers.size() - numbers.size()), uint32_t(numbers.size())};
  }

  Database& db;
  std::vector<SymbolState> states;
  std::vector<Block> blocks;
  // Those that are active.
  std::vector<Symbol> variables;
  std::vector<Id> hypotheses, essentials;
  uint32_t last_disjoint = NONE;
  std::vector<uint32_t> frame;
  // Every file that was met, and whether it is still being read.
  std::map<fs::path, bool> opened;
  std::string_view label;
  size_t bytes = 0, depth = 0, visit = 0, frame_work = 0;
};

}  // namespace

std::unique_ptr<Database> read_database(const std::string& path) {
  auto db = std::make_unique<Database>();
  Reader(*db).read(path);
  return db;
}

}  // namespace mm
