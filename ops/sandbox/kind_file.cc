#include "ops/sandbox/kind_file.h"

#include <fmt/core.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>
#include <re2/re2.h>

#include <boost/json/parse.hpp>
#include <stdexcept>

#include "ops/sandbox/fields.h"
#include "proto/kind.pb.h"
#include "reconcilers/catalog/builtin_kinds.h"

namespace kedge::sandbox {
namespace {

struct FirstError : google::protobuf::io::ErrorCollector {
  std::string text;

  void AddError(int line, google::protobuf::io::ColumnNumber /*column*/, const std::string& message) override {
    if (text.empty()) text = fmt::format("line {}: {}", line + 1, message);
  }
};

const pb::ApiField* with_bad_default(const Fields& fields) {
  for (const pb::ApiField& field : fields) {
    json::error_code error;
    if (!field.default_().empty()) json::parse(field.default_(), error);
    if (error) return &field;
    if (const pb::ApiField* inner = with_bad_default(field.fields())) return inner;
  }
  return nullptr;
}

}  // namespace

std::expected<pb::Api, std::string> parse_api(std::string_view kind_file) {
  FirstError error;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  pb::Kind kind;
  if (!parser.ParseFromString(std::string(kind_file), &kind)) return std::unexpected(error.text);

  const pb::Api& api = kind.api();
  if (!kind.api_of().empty() || (!kind.code().empty() && api.name().empty())) return pb::Api();
  if (api.host().empty()) return std::unexpected("api.host is missing");
  if (api.name().find("{id}", api.name().rfind('/') + 1) == std::string::npos) {
    return std::unexpected("api.name must have {id} in its last segment");
  }
  if (const RE2 pattern(api.id_pattern(), RE2::Quiet); !pattern.ok()) {
    return std::unexpected(fmt::format("api.id_pattern: {}", pattern.error()));
  }
  if (const pb::ApiField* field = with_bad_default(api.fields())) {
    return std::unexpected(fmt::format("the default of {} is not JSON", field->name()));
  }
  return api;
}

const std::vector<BuiltinApi>& builtin_apis() {
  static const std::vector<BuiltinApi> kApis = [] {
    std::vector<BuiltinApi> apis;
    for (const BuiltinKind& kind : builtin_kinds()) {
      auto api = parse_api(kind.text);
      if (!api) throw std::logic_error("a built-in kind cannot be served: " + api.error());
      if (!api->host().empty()) apis.push_back({*std::move(api), kind.text.contains("\ncore: true\n")});
    }
    return apis;
  }();
  return kApis;
}

}  // namespace kedge::sandbox
