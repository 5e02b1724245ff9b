// What a library's maintainers allow a changed proof to cite, beyond what would verify.
#pragma once

#include "verify/database.h"

namespace mm {

class Conventions {
 public:
  // No theorem up to `last` may come to rest on `label`.
  struct Dependency {
    Id label, last;
  };

  // `mathboxes` has the first statement of each.
  Conventions(const Database& db, const std::vector<Dependency>& dependencies,
              const std::vector<Id>& discouraged, std::vector<Id> mathboxes);

  // For one theorem. It belongs to one thread.
  class CitationFilter {
   public:
    CitationFilter(const Conventions& conventions, Id theorem);
    bool allows(Id assertion) const;

   private:
    const Conventions& conventions_;
    Id theorem_, own_mathbox_;
    std::vector<Id> cited_;
    std::vector<uint64_t> forbidden_;
  };

 private:
  const uint64_t* rests_on(Id assertion) const { return &bits_[assertion * words_]; }

  const Database& db_;
  std::vector<Dependency> dependencies_;
  std::vector<bool> is_discouraged_;
  std::vector<Id> mathboxes_;
  // For each statement, a bit for each dependency.
  size_t words_;
  std::vector<uint64_t> bits_;
};

}  // namespace mm
