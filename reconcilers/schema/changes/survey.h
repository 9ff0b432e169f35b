#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "reconcilers/schema/changes/validator.h"
#include "reconcilers/schema/key.h"

namespace kedge {

// What CRDs make of existing objects.
class Survey {
 public:
  struct Finding {
    std::string source;  // "file:line", if the object has one
    std::string path;
    std::string message;
  };
  struct Refusal {
    Key key;
    std::vector<Finding> findings;
  };
  // Something that could not be checked, where it was first met.
  struct Gap {
    Key key;
    Finding finding;
    std::size_t objects = 0;
  };

  // With `last_applied`, each object's annotation of kubectl stands in for it.
  Survey(std::vector<Crd> crds, bool last_applied) : crds_(std::move(crds)), last_applied_(last_applied) {}

  void add(Document document);

  std::size_t checked() const { return checked_; }
  std::size_t of_other_kinds() const { return of_other_kinds_; }
  // Each as "Kind.group", so that a slip in one is seen.
  const std::set<std::string>& other_kinds() const { return other_kinds_; }
  const std::vector<Refusal>& refusals() const { return refusals_; }
  // By kind and message.
  const std::map<std::pair<std::string, std::string>, Gap>& gaps() const { return gaps_; }

 private:
  const Crd* crd_for(const json::object& object) const;
  Problems check_last_applied(const json::object& object, const Crd& crd);
  void record(const Key& key, const Problems& problems, const Document& document);

  std::vector<Crd> crds_;
  bool last_applied_;
  Validator validator_;
  std::size_t checked_ = 0;
  std::size_t of_other_kinds_ = 0;
  std::set<std::string> other_kinds_;
  std::vector<Refusal> refusals_;
  std::map<std::pair<std::string, std::string>, Gap> gaps_;
};

}  // namespace kedge
