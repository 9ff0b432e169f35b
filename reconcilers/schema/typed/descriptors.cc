#include "reconcilers/schema/typed/descriptors.h"

#include <fmt/format.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <list>

#include "reconcilers/schema/text.h"

namespace kedge {

struct Descriptors::Pool {
  protobuf::DescriptorPool definitions;
  protobuf::DynamicMessageFactory factory;
  std::vector<const protobuf::FileDescriptor*> files;
};

namespace {

using FileProto = protobuf::FileDescriptorProto;

constexpr std::string_view kHowToMake = "make one with `protoc --include_imports --include_source_info -o FILE`";

struct FirstBuildError final : protobuf::DescriptorPool::ErrorCollector {
  void AddError(const std::string& file, const std::string& element, const protobuf::Message* /*definition*/,
                ErrorLocation /*location*/, const std::string& message) override {
    if (text.empty()) text = fmt::format("{}: {}{}", file, element == file ? "" : element + ": ", message);
  }

  std::string text;
};

// `set` holds what was read before the bytes stopped making sense.
std::string why_unreadable(std::string_view bytes, const protobuf::FileDescriptorSet& set) {
  if (bytes.empty()) return fmt::format("is empty; {}", kHowToMake);
  const auto is_binary = [](unsigned char byte) { return byte < ' ' && byte != '\n' && byte != '\r' && byte != '\t'; };
  if (std::ranges::none_of(bytes, is_binary))
    return fmt::format("is text, not a binary descriptor set; {}", kHowToMake);
  if (set.file().empty() || !set.file(0).name().ends_with(".proto")) {
    return fmt::format("is not a descriptor set; {}", kHowToMake);
  }
  return fmt::format("the descriptor set is cut short or damaged in its file number {}, {}; make it again",
                     set.file_size(), quote(set.file().rbegin()->name()));
}

std::string why_stuck(const std::list<FileProto*>& waiting, const protobuf::DescriptorPool& pool) {
  std::set<std::string> names;
  for (const auto* file : waiting) names.insert(file->name());
  for (const auto* file : waiting) {
    for (const auto& import : file->dependency()) {
      if (names.contains(import) || pool.FindFileByName(import) != nullptr) continue;
      return fmt::format("{}: imports {}, which the set lacks; give protoc --include_imports", file->name(), import);
    }
  }
  return fmt::format("{}: its imports form a cycle", waiting.front()->name());
}

// `index` is -1 unless the field is repeated.
json::value option_item(const protobuf::Message& options, const protobuf::FieldDescriptor& field, int index) {
  const auto& read = *options.GetReflection();
  const bool is_one = index < 0;
  switch (field.cpp_type()) {
    case protobuf::FieldDescriptor::CPPTYPE_BOOL:
      return is_one ? read.GetBool(options, &field) : read.GetRepeatedBool(options, &field, index);
    case protobuf::FieldDescriptor::CPPTYPE_ENUM:
      return json::string(
          (is_one ? read.GetEnum(options, &field) : read.GetRepeatedEnum(options, &field, index))->name());
    case protobuf::FieldDescriptor::CPPTYPE_STRING:
      return json::string(is_one ? read.GetString(options, &field) : read.GetRepeatedString(options, &field, index));
    case protobuf::FieldDescriptor::CPPTYPE_MESSAGE: {
      const auto& message = is_one ? read.GetMessage(options, &field) : read.GetRepeatedMessage(options, &field, index);
      protobuf::util::JsonPrintOptions style;
      style.preserve_proto_field_names = true;
      std::string text;
      if (!protobuf::util::MessageToJsonString(message, &text, style).ok()) return {};
      return parse_json(text).value_or(nullptr);
    }
    default:
      return {};
  }
}

std::string comment_at(const auto& definition) {
  protobuf::SourceLocation location;
  if (!definition.GetSourceLocation(&location)) return {};
  const auto& comment =
      trim(location.leading_comments).empty() ? location.trailing_comments : location.leading_comments;
  std::string text;
  for (auto line : split(comment, '\n')) {
    line.erase(line.find_last_not_of(" \t\r") + 1);
    text += line.substr(line.starts_with(' ') ? 1 : 0) + "\n";
  }
  // protoc passes a comment on in whatever encoding it has.
  protobuf::internal::UTF8CoerceToStructurallyValid(std::string(text), text.data(), '?');
  // A block that opens with two stars keeps the second.
  return trim(text.starts_with("*\n") ? text.substr(2) : text);
}

std::string place_at(const auto& definition) {
  protobuf::SourceLocation location;
  const auto line = definition.GetSourceLocation(&location) ? fmt::format(":{}", location.start_line + 1LL) : "";
  return fmt::format("{}{}: {}", definition.file()->name(), line, definition.full_name());
}

}  // namespace

std::expected<Descriptors, std::string> Descriptors::read(std::string_view bytes, const std::string& file) {
  const auto failure = [&](const std::string& what) { return std::unexpected(fmt::format("{}: {}", file, what)); };
  const protobuf::LogSilencer quiet;
  protobuf::FileDescriptorSet set;
  if (!set.ParseFromString(std::string(bytes)) || set.file().empty()) return failure(why_unreadable(bytes, set));

  Descriptors result;
  result.pool_ = std::make_shared<Pool>();
  auto& pool = result.pool_->definitions;
  std::list<FileProto*> waiting(set.mutable_file()->pointer_begin(), set.mutable_file()->pointer_end());
  const auto is_built = [&](const std::string& name) { return pool.FindFileByName(name) != nullptr; };
  while (!waiting.empty()) {
    const auto ready = std::ranges::find_if(
        waiting, [&](const FileProto* each) { return std::ranges::all_of(each->dependency(), is_built); });
    if (ready == waiting.end()) return failure(why_stuck(waiting, pool));
    auto& next = **ready;
    waiting.erase(ready);
    // Editions are newer than this library, and have the shapes of proto2.
    if (next.syntax() == "editions") next.set_syntax("proto2");
    const bool is_repeat = is_built(next.name());
    FirstBuildError error;
    const auto* built = pool.BuildFileCollectingErrors(next, &error);
    // Sets that were joined end to end repeat their imports, with or without comments.
    if (is_repeat) continue;
    if (built == nullptr) return failure(error.text);
    result.pool_->files.push_back(built);
  }
  return result;
}

const std::vector<const protobuf::FileDescriptor*>& Descriptors::files() const { return pool_->files; }

std::vector<const protobuf::Descriptor*> Descriptors::messages() const {
  std::vector<const protobuf::Descriptor*> all;
  for (const auto* file : files()) {
    for (int i = 0; i < file->message_type_count(); ++i) all.push_back(file->message_type(i));
  }
  for (std::size_t outer = 0; outer < all.size(); ++outer) {
    for (int i = 0; i < all[outer]->nested_type_count(); ++i) {
      if (const auto* nested = all[outer]->nested_type(i); !nested->options().map_entry()) all.push_back(nested);
    }
  }
  return all;
}

std::expected<const protobuf::Descriptor*, std::string> Descriptors::message(std::string_view name) const {
  if (name.starts_with('.')) name.remove_prefix(1);
  const auto ending = fmt::format(".{}", name);
  std::vector<std::string> names;
  std::vector<const protobuf::Descriptor*> matches;
  for (const auto* each : messages()) {
    if (each->full_name() == name) return each;
    if (each->full_name().ends_with(ending)) matches.push_back(each);
    names.push_back(name.contains('.') ? each->full_name() : each->name());
  }
  if (matches.size() == 1) return matches.front();
  if (matches.empty()) return std::unexpected(fmt::format("has no message {}{}", quote(name), suggestion(name, names)));
  return std::unexpected(fmt::format("has {} messages named {}; give a full name, such as {} or {}", matches.size(),
                                     quote(name), matches[0]->full_name(), matches[1]->full_name()));
}

json::value Descriptors::option(const protobuf::Message& options, const std::string& name) const {
  const auto* field = pool_->definitions.FindExtensionByName(name);
  if (field == nullptr || field->containing_type()->full_name() != options.GetDescriptor()->full_name()) return {};
  // To the library's own type the option is unknown bytes. The set's copy of that type can read them.
  const protobuf::LogSilencer quiet;
  const std::unique_ptr<protobuf::Message> known(pool_->factory.GetPrototype(field->containing_type())->New());
  if (!known->ParsePartialFromString(options.SerializePartialAsString())) return {};
  const auto& read = *known->GetReflection();
  if (!field->is_repeated()) return read.HasField(*known, field) ? option_item(*known, *field, -1) : nullptr;
  json::array items;
  for (int i = 0; i < read.FieldSize(*known, field); ++i) items.push_back(option_item(*known, *field, i));
  return items.empty() ? json::value() : std::move(items);
}

std::set<std::string, std::less<>> Descriptors::behaviors(const protobuf::FieldDescriptor& field) const {
  const auto listed = option(field.options(), "google.api.field_behavior");
  std::set<std::string, std::less<>> names;
  for (const auto& each : array_of(&listed)) names.insert(text_of(&each));
  return names;
}

json::object Descriptors::resource(const protobuf::Descriptor& message) const {
  const auto value = option(message.options(), "google.api.resource");
  return object_of(&value);
}

json::object Descriptors::http(const protobuf::MethodDescriptor& method) const {
  const auto value = option(method.options(), "google.api.http");
  return object_of(&value);
}

std::string comment_of(const protobuf::Descriptor& message) { return comment_at(message); }
std::string comment_of(const protobuf::FieldDescriptor& field) { return comment_at(field); }
std::string comment_of(const protobuf::EnumDescriptor& choice) { return comment_at(choice); }

std::string place_of(const protobuf::Descriptor& message) { return place_at(message); }
std::string place_of(const protobuf::FieldDescriptor& field) { return place_at(field); }

}  // namespace kedge
