#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "daemon/api/kubernetes/refused_patches.h"
#include "daemon/api/watches.h"
#include "daemon/engine/engine.h"
#include "daemon/net/http.h"
#include "store/journal.h"

// The daemon's API: Kubernetes's resource routes, and our own under /kedge/v1. docs/api.md lists them.
namespace kedge {

// What the routes need of the daemon around them.
class Backend {
 public:
  virtual ~Backend() = default;
  virtual Engine& engine() = 0;
  virtual const Journal& journal() const = 0;
  virtual std::int64_t now_ms() = 0;
  virtual Watches& watches() = 0;
  // Why the journal cannot be written, or "".
  virtual const std::string& outage() const = 0;
  // Calls back once all that has happened so far is on the disk.
  virtual void when_synced(std::function<void()> then) = 0;
  virtual void plan(Submission submission, std::function<void(json::object)> then) = 0;

  kubernetes::RefusedPatches& refused_patches() { return refused_patches_; }

 private:
  kubernetes::RefusedPatches refused_patches_;
};

using Reply = std::function<void(HttpResponse)>;

// What a credential is limited to.
struct Rights {
  bool read_only = false;
  std::string space;  // empty for all namespaces, and for what is in none

  bool is_full() const { return !read_only && space.empty(); }
};

struct Caller {
  std::string name;  // for the journal
  Rights rights;
};

// No response leaves before what it tells of is synced.
void handle_request(Backend& backend, const HttpRequest& request, const Caller& caller, Reply reply);

}  // namespace kedge
