#pragma once

#include <optional>
#include <string>

#include "proto/kind.pb.h"
#include "reconcilers/schema/model/schema.h"

namespace kedge::importing {

// The view that shows the API field at `path` in the shape of `schema`: a list for an object or a map, or an object for
// a list. Nothing if no view does.
std::optional<pb::View> view_for(const Schema& schema, const std::string& path, const pb::Api& api);

// Makes sensitive within the API field what is so within its view.
void keep_secrets(const pb::ApiField& view, pb::ApiField& field);

// For a value that the manifest spells as another type. `path` leads to `source`.
std::optional<pb::View> view_in_place(const Schema& schema, const std::string& path, const pb::ApiField& source);

}  // namespace kedge::importing
