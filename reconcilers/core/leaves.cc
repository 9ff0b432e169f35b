#include "reconcilers/core/leaves.h"

#include <boost/algorithm/string/replace.hpp>

#include "reconcilers/schema/path.h"

namespace kedge {
namespace {

void visit_single(const Field& field, json::value& value, const VisitIndirect& visit, const std::string& path) {
  if (field.is_reference() || field.is_sensitive()) return visit(field, value, path);
  if (!value.is_object()) return;
  for (auto& pair : value.get_object()) {
    if (const auto* child = field.child(pair.key()); child && child->holds_indirect) {
      visit_indirect(*child, pair.value(), visit, child_path(path, pair.key()));
    }
  }
}

}  // namespace

std::string child_pointer(const std::string& pointer, std::string_view key) {
  return pointer + "/" + boost::replace_all_copy(boost::replace_all_copy(std::string(key), "~", "~0"), "/", "~1");
}

json::value* inline_secret(const Field& field, json::value& value) {
  if (!field.is_sensitive()) return nullptr;
  if (value.is_string()) return &value;
  return member(&value, "value") ? &value.get_object()["value"] : nullptr;
}

void visit_indirect(const Field& field, json::value& value, const VisitIndirect& visit, const std::string& path) {
  if (auto* items = value.if_array()) {
    for (std::size_t i = 0; i < items->size(); ++i) visit_single(field, (*items)[i], visit, index_path(path, i));
  } else if (field.shape() == pb::ApiField::MAP && value.is_object()) {
    for (auto& pair : value.get_object()) visit_single(field, pair.value(), visit, child_path(path, pair.key()));
  } else {
    visit_single(field, value, visit, path);
  }
}

void visit_sensitive(const ApiFields& fields, json::value& resource, const VisitSensitive& visit,
                     const std::string& pointer) {
  if (auto* items = resource.if_array()) {
    for (std::size_t i = 0; i < items->size(); ++i) {
      visit_sensitive(fields, (*items)[i], visit, child_pointer(pointer, std::to_string(i)));
    }
  }
  if (!resource.is_object()) return;
  for (const auto& field : fields) {
    auto* value = resource.get_object().if_contains(field.name());
    if (!value) continue;
    const auto here = child_pointer(pointer, field.name());
    if (field.sensitive()) {
      if (value->is_string()) visit(*value, here, field);
    } else if (field.shape() == pb::ApiField::MAP && value->is_object()) {
      for (auto& pair : value->get_object()) {
        visit_sensitive(field.fields(), pair.value(), visit, child_pointer(here, pair.key()));
      }
    } else {
      visit_sensitive(field.fields(), *value, visit, here);
    }
  }
}

}  // namespace kedge
