#include "daemon/api/kubernetes/writes.h"

#include <fmt/format.h>

#include "daemon/api/kubernetes/bodies.h"
#include "daemon/api/kubernetes/commit.h"
#include "daemon/api/kubernetes/last_applied.h"
#include "daemon/api/kubernetes/managers.h"
#include "daemon/api/kubernetes/patches.h"
#include "daemon/api/kubernetes/statuses.h"
#include "reconcilers/core/family.h"
#include "reconcilers/core/seal.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/limits.h"
#include "reconcilers/schema/text.h"

namespace kedge::kubernetes {
namespace {

using Done = std::expected<void, HttpResponse>;

bool applies_files(const ApiRequest& request) {
  const auto command = kubectl_command(request);
  return command == "apply" || command == "diff";
}

std::string manager_of(const ApiRequest& request) {
  if (auto name = request.parameter("fieldManager"); !name.empty()) return name;
  if (request.method != "PATCH") return std::string(kOwnManager);
  const auto agent = header(request.headers, "User-Agent");
  return agent.empty() ? "unknown" : std::string(agent.substr(0, std::min(agent.find('/'), limits::kManagerNameBytes)));
}

FieldSet stored_fields_in(const json::object& file) {
  FieldSet fields;
  for (const auto& path : fields_in(file)) fields.insert(as_stored(path));
  return fields;
}

void drop_server_values(json::object& document) {
  document.erase("status");
  for (const auto* name : {"uid", "resourceVersion", "deletionTimestamp"}) erase(document, FieldPath{"metadata", name});
}

class Write {
 public:
  Write(Backend& backend, const ApiRequest& request, Key key, Form form)
      : backend_(backend),
        request_(request),
        world_(backend.engine().world()),
        key_(std::move(key)),
        form_(std::move(form)),
        manager_{manager_of(request), false, form_.resource.api_version(), time_text(backend.now_ms())} {}

  HttpResponse run(bool is_dry) {
    if (manager_.name.size() > limits::kManagerNameBytes || printable(manager_.name) != manager_.name ||
        !parse_json(to_text(json::string(manager_.name))))
      return bad_request(fmt::format("fieldManager takes at most {} printable characters", limits::kManagerNameBytes));
    if (!key_.name.empty()) load();
    const auto drafted = request_.method != "PATCH"            ? take_whole()
                         : media_type(request_) == kApplyPatch ? take_apply()
                                                               : take_patch();
    return drafted ? submit(is_dry) : drafted.error();
  }

 private:
  void load() {
    auto stored = load_object(world_, key_.text());
    if (!stored) return;
    stored_.emplace(std::move(*stored));
    managers_ = Managers(*stored_);
    last_applied_ = last_applied_for(request_, *stored_);
  }

  bool is_foreign_dump(const json::object& given) const {
    const auto uid = text_at(given, "metadata.uid");
    return (!uid.empty() || !object_of(find(given, "status")).empty()) && (!stored_ || uid != stored_->state.uid());
  }

  Done check_version(const std::string& version) const {
    if (version.empty() || !stored_ || is_current(world_, stored_->state, version)) return {};
    return std::unexpected(failure(409, "Conflict", key_.title() + " has changed since that version; get it again"));
  }

  Done take_whole() {
    auto body = read_body(request_);
    if (!body) return std::unexpected(body.error());
    document_ = std::move(*body);
    annotation_ = take_last_applied(document_);
    is_edit_ = stored_ && text_at(document_, "metadata.uid") == stored_->state.uid();
    is_dump_ = is_foreign_dump(document_);
    // A dump's own annotation tells of another file than the dump.
    if (is_dump_ && !applies_files(request_) && manager_.name != kClientSideManager) annotation_.clear();
    // A whole manifest that is not an edit is the new file, and what others had set is gone with the old one.
    if (!is_edit_ && manager_.name == kOwnManager) managers_ = Managers();
    if (!is_edit_) file_fields_ = stored_fields_in(document_);
    if (auto current = check_version(text_at(document_, "metadata.resourceVersion")); !current) return current;
    if (is_edit_) drop_server_values(document_);
    return {};
  }

  // The manifest is no dump after this file. A server value that stayed in it, as one does that kubectl's annotation
  // lacks, would pass for the user's own, and a later file would clear it in the cloud.
  void drop_rest_of_dump(FieldSet kept) {
    kept.merge(managers_.of_others(manager_));
    for (const auto& path : fields_in(document_)) remove_field(document_, path, kept);
  }

  // Only the file says whether the manifest is a dump, and of what.
  Done take_provenance(const json::object& file) {
    drop_server_values(document_);
    is_dump_ = is_foreign_dump(file);
    file_fields_ = stored_fields_in(file);
    if (stored_ && stored_->state.from_dump() && !is_edit_ && !is_dump_ && !find(file, "metadata.uid"))
      drop_rest_of_dump(*file_fields_);
    for (const auto& path : {FieldPath{"status"}, {"metadata", "uid"}, {"metadata", "deletionTimestamp"}}) {
      if (const auto* value = find(file, path); value && !is_edit_) put(document_, path, *value);
    }
    // A dump's version is that of another server.
    return is_dump_ ? Done() : check_version(text_at(file, "metadata.resourceVersion"));
  }

  Done take_apply() {
    if (request_.parameter("fieldManager").empty())
      return std::unexpected(bad_request("an apply needs a fieldManager"));
    auto file = read_body(request_);
    if (!file) return std::unexpected(file.error());
    take_last_applied(*file);
    manager_.applies = true;
    const bool is_the_file = manager_.name == kServerSideManager || manager_.name == managers_.dumper;
    is_edit_ = stored_ && !is_the_file && !is_foreign_dump(*file);
    if (is_the_file) managers_.hand_file_to(manager_);
    if (stored_) document_ = without_secrets(stored_->manifest, stored_->kind);
    auto kept = managers_.of_others(manager_);
    kept.merge(stored_fields_in(*file));
    for (const auto& path : managers_.of(manager_)) remove_field(document_, path, kept);
    merge_patch(document_, *file);
    // As in Kubernetes, an annotation that is there stays true, so that client-side apply can take over again.
    annotation_ = managers_.last_applied;
    if (!annotation_.empty() && manager_.name == kServerSideManager) annotation_ = canonical(*file);
    return take_provenance(*file);
  }

  Done take_patch() {
    const auto type = media_type(request_);
    const bool is_strategic = type == kStrategicPatch && form_.resource.group.empty();
    if (type != kMergePatch && type != kJsonPatch && !is_strategic) {
      return std::unexpected(failure(415, "UnsupportedMediaType",
                                     fmt::format("a patch of a {} is {}, {} or {}; give kubectl --type merge",
                                                 key_.kind, kMergePatch, kJsonPatch, kApplyPatch)));
    }
    if (!stored_) return std::unexpected(not_found(key_));
    document_ = form_.view(*stored_);
    put_last_applied(document_, last_applied_);
    const bool is_from_file =
        type != kJsonPatch &&
        (applies_files(request_) || (kubectl_command(request_).empty() && manager_.name == kClientSideManager));
    if (auto done = type == kJsonPatch ? patch_by_operations() : patch_by_merging(is_strategic, is_from_file); !done)
      return done;
    annotation_ = take_last_applied(document_);
    const auto file = is_from_file && annotation_ != last_applied_ ? parse_object(annotation_) : std::nullopt;
    // With no last file to hold this one against, a dump's server values are still there.
    is_edit_ = !file || (last_applied_.empty() && !is_foreign_dump(*file));
    if (file && !last_applied_.empty()) managers_.hand_file_to(manager_);
    if (file) return take_provenance(*file);
    const auto uid = text_at(document_, "metadata.uid");
    const auto version = text_at(document_, "metadata.resourceVersion");
    drop_server_values(document_);
    if (uid.empty() || uid == stored_->state.uid()) return check_version(version);
    if (is_from_file) return {};
    return std::unexpected(failure(409, "Conflict", key_.title() + " has another uid than the patch gives"));
  }

  Done patch_by_operations() {
    const auto operations = parse_json(request_.body);
    if (!operations || !operations->is_array())
      return std::unexpected(bad_request("a JSON patch is a list of operations"));
    auto patched = json_patched(std::move(document_), operations->get_array());
    if (!patched) return std::unexpected(invalid(key_, "patch", patched.error()));
    document_ = std::move(*patched);
    return {};
  }

  Done patch_by_merging(bool is_strategic, bool is_from_file) {
    auto patch = read_body(request_);
    if (!patch) return std::unexpected(patch.error());
    if (is_strategic) {
      auto plain = without_directives(document_, *patch);
      if (!plain) return std::unexpected(bad_request(plain.error()));
      *patch = std::move(*plain);
    }
    is_from_file ? patch_from_file(document_, *patch, last_applied_) : merge_patch(document_, *patch);
    return {};
  }

  std::expected<Manifest, HttpResponse> checked_manifest(Problems& problems) {
    const bool creates = key_.name.empty();
    if (creates) key_.name = text_at(document_, "metadata.name");
    if (!is_dump_ && !array_of(find(document_, "metadata.finalizers")).empty())
      problems.warn("metadata.finalizers", "kedge keeps no finalizers, so these will not hold up a delete");
    auto manifest = check_manifest(std::move(document_), key_.space, world_.catalog, problems);
    if (!manifest) return std::unexpected(invalid(key_, problems));
    if (manifest->key.text() != key_.text()) {
      return std::unexpected(
          bad_request(fmt::format("the body is {}, but the URL names {}", manifest->key.title(), key_.title())));
    }
    if (creates && world_.state.object(key_.text()))
      return std::unexpected(failure(409, "AlreadyExists", key_.title() + " already exists"));
    if (request_.method == "PUT" && !stored_) return std::unexpected(not_found(key_));
    if (!is_edit_) return std::move(*manifest);
    // An edit leaves the manifest a dump if it was one, and of the version that it was.
    manifest->provenance = {.is_dump = true, .uid = stored_->state.uid()};
    manifest->content["apiVersion"] = text_at(stored_->manifest, "apiVersion");
    return std::move(*manifest);
  }

  // `sealed` is the manifest as it would be stored.
  Done record_managers(const Manifest& sealed, bool is_dry) {
    const auto before = stored_ ? stored_->manifest : json::object();
    if (manager_.applies && !request_.is_set("force")) {
      if (const auto found = managers_.conflicts(manager_, before, sealed.content); !found.empty())
        return std::unexpected(conflicting(found));
    }
    if (file_fields_) manager_.fields = *file_fields_;
    managers_.record(manager_, file_fields_.has_value(), before, sealed.content);
    if (!is_edit_ && sealed.kind && (is_dump_ || !sealed.provenance.is_dump))
      managers_.dumper = is_dump_ ? manager_.name : std::string();
    auto shown = without_secrets(sealed.content, sealed.kind);
    shown["apiVersion"] = form_.resource.api_version();
    if (is_dry && kubectl_command(request_) == "diff") {
      managers_.last_applied = last_applied_;
    } else if (annotation_ != managers_.last_applied) {
      managers_.last_applied = redacted(annotation_, shown);
    }
    return {};
  }

  HttpResponse submit(bool is_dry) {
    Problems problems;
    auto manifest = checked_manifest(problems);
    if (!manifest) return manifest.error();
    auto sealed = *manifest;
    seal_manifest(sealed, stored_, trial_seal(backend_.engine(), stored_), problems);
    if (problems.has_error()) return invalid(key_, problems);
    if (const auto recorded = record_managers(sealed, is_dry); !recorded) return recorded.error();

    auto managers = managers_.text();
    if (managers.size() > limits::kManagersBytes) {
      return invalid(key_, "metadata",
                     fmt::format("managedFields and the last-applied annotation come to more than {} MiB",
                                 limits::kManagersBytes >> 20));
    }

    Submission submission{.caller = request_.caller};
    submission.manifests.push_back(std::move(*manifest));
    submission.managers[key_.text()] = std::move(managers);
    if (is_edit_ && stored_->state.has_source()) submission.sources[key_.text()] = stored_->state.source();
    auto response = commit(backend_, std::move(submission), key_, form_, is_dry);
    add_warnings(problems, response);
    return response;
  }

  Backend& backend_;
  const ApiRequest& request_;
  World world_;
  Key key_;
  Form form_;
  Manager manager_;

  std::optional<Object> stored_;
  Managers managers_;
  std::string last_applied_;  // as the client saw it

  // What the request comes to.
  json::object document_;
  std::string annotation_;               // It may hold secrets.
  std::optional<FieldSet> file_fields_;  // if the request gives all that its manager wants
  bool is_edit_ = false;                 // It changes the stored manifest, as opposed to taking its place.
  bool is_dump_ = false;                 // It is another server's.
};

}  // namespace

HttpResponse write(Backend& backend, const ApiRequest& request, const Address& address) {
  auto form = Form::of(address.resource, request);
  if (!form) return form.error();
  if (auto refusal = refusal_of_options(request)) return std::move(*refusal);
  const auto is_dry = is_dry_run(request);
  if (!is_dry) return is_dry.error();
  auto response = Write(backend, request, address.key, std::move(*form)).run(*is_dry);
  if (response.status >= 400) backend.refused_patches().note(request, address.key);
  return response;
}

std::string last_applied_for(const ApiRequest& request, const Object& object) {
  const Managers managers(object);
  if (!managers.last_applied.empty() || !applies_files(request)) return managers.last_applied;
  return last_applied_of(object, managers.of_the_file());
}

}  // namespace kedge::kubernetes
