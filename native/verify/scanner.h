// Tokens and comments, for databases and for answers alike.
#pragma once

#include <cstring>
#include <string_view>

#include "verify/fault.h"

namespace mm {

// Every other character below 33 is refused by `require_characters`.
inline bool is_space(char c) { return c <= ' '; }

inline void require_characters(std::string_view text) {
  auto is_illegal = [](unsigned char c) -> unsigned char {
    return (c > '~') | ((c < ' ') & (c != '\t') & (c != '\n') & (c != '\f') & (c != '\r'));
  };
  // In blocks with no early exit, which the compiler turns into vector code.
  for (size_t start = 0; start < text.size(); start += 4096) {
    std::string_view block = text.substr(start, 4096);
    unsigned char any = 0;
    for (char c : block) any |= is_illegal(c);
    if (!any) continue;
    for (const char& c : block)
      if (is_illegal(c))
        throw Fault(Fault::invalid,
                    "byte " + std::to_string(uint8_t(c)) +
                        " is not allowed: Metamath is printable ASCII and white space",
                    &c);
  }
}

class Scanner {
 public:
  explicit Scanner(std::string_view text)
      : start_(text.data()), at_(start_), end_(start_ + text.size()) {}

  // The next token outside comments. It is empty at the end.
  std::string_view next() {
    for (;;) {
      std::string_view token = word();
      if (token != "$(") return token;
      skip_comment(token.data());
    }
  }

  // The next token that has a `$`, outside comments. This is how proofs are passed over.
  std::string_view next_keyword() {
    for (;;) {
      at_ = next_dollar();
      while (at_ < end_ && at_ > start_ && !is_space(at_[-1])) --at_;
      std::string_view token = word();
      if (token != "$(") return token;
      skip_comment(token.data());
    }
  }

  const char* position() const { return at_; }

  // The last one that was passed, with its brackets.
  std::string_view comment;

 private:
  std::string_view word() {
    const char* at = at_;
    while (at < end_ && is_space(*at)) ++at;
    const char* first = at;
    while (at < end_ && !is_space(*at)) ++at;
    at_ = at;
    return {first, size_t(at - first)};
  }

  const char* next_dollar() const {
    const void* found = at_ < end_ ? std::memchr(at_, '$', end_ - at_) : nullptr;
    return found ? static_cast<const char*>(found) : end_;
  }

  void skip_comment(const char* opening) {
    for (;; ++at_) {
      at_ = next_dollar();
      if (end_ - at_ < 2) throw Fault(Fault::invalid, "this comment is never closed", opening);
      if (at_[1] == '(') throw Fault(Fault::invalid, "a comment cannot hold `$(`", at_);
      if (at_[1] != ')') continue;
      if (!is_space(at_[-1]) || (at_ + 2 < end_ && !is_space(at_[2])))
        throw Fault(Fault::invalid, "`$)` needs white space on both sides", at_);
      at_ += 2;
      comment = {opening, size_t(at_ - opening)};
      return;
    }
  }

  const char *start_, *at_, *end_;
};

}  // namespace mm
