// Shortens a proof by giving its steps other reasons, for as long as that saves bytes.
#pragma once

#include "curation/reasons.h"

namespace mm {

struct Shortened {
  std::string proof;
  Rewriting::Size size;
};

// It never changes, so threads share it.
class Shortener {
 public:
  Shortener(const Library& library, const Conventions& conventions)
      : assertions_(library), conventions_(conventions) {}

  // The proof must be valid. The result has no more steps, and needs no further `$d`.
  Shortened shorten(Id theorem, std::string_view proof) const;

 private:
  AssertionIndex assertions_;
  const Conventions& conventions_;
};

}  // namespace mm
