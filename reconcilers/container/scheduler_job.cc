#include "reconcilers/container/families.h"
#include "reconcilers/schema/path.h"

namespace kedge {
namespace {

// "https://example.com" is "https://example.com/". After a path, a slash counts.
std::string with_root_path(const std::string& uri) {
  const auto scheme = uri.find("://");
  return scheme != std::string::npos && uri.find_first_of("/?#", scheme + 3) == std::string::npos ? uri + "/" : uri;
}

class SchedulerJobFamily : public Family {
 public:
  void prepare(const Context& /*context*/, const json::object* live, json::object& desired,
               Ownership& /*ownership*/) const override {
    const auto uri = live ? text_at(*live, kUri) : "";
    if (!uri.empty() && with_root_path(uri) == with_root_path(text_at(desired, "spec.httpTarget.uri")))
      put(desired, "spec.httpTarget.uri", json::string(uri));
  }

  // An audience that the server took from the old address would get the job's token refused at the new one.
  void judge(const Context& context, const json::object* live, Diff& diff) const override {
    if (live && text_at(*live, kUri) != text_at(diff.resource, kUri) &&
        !find(context.desired, "spec.httpTarget.oidcToken.audience") &&
        with_root_path(text_at(*live, kAudience)) == with_root_path(text_at(*live, kUri)))
      erase(diff.resource, kAudience);
  }

 private:
  static constexpr const char* kUri = "httpTarget.uri";
  static constexpr const char* kAudience = "httpTarget.oidcToken.audience";
};

}  // namespace

const Family& scheduler_job_family() {
  static const SchedulerJobFamily kFamily;
  return kFamily;
}

}  // namespace kedge
