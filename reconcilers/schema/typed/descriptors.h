#pragma once

#include <google/protobuf/descriptor.pb.h>

#include <expected>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "reconcilers/schema/json.h"

namespace kedge {

namespace protobuf = google::protobuf;

// The definitions in a descriptor set, as `protoc --include_imports -o` writes it.
class Descriptors {
 public:
  // The error reads "file: place: what is wrong".
  static std::expected<Descriptors, std::string> read(std::string_view bytes, const std::string& file);

  // Each comes after those that it imports.
  const std::vector<const protobuf::FileDescriptor*>& files() const;
  // Nested ones too, but not the entries of maps.
  std::vector<const protobuf::Descriptor*> messages() const;
  // By its full name, or by the end of it if only one ends so.
  std::expected<const protobuf::Descriptor*, std::string> message(std::string_view name) const;

  // A custom option, such as "google.api.resource" among `message.options()`, or null. The set itself defines it.
  // Members have their names from the .proto file (`child_type`), and enums are given by name.
  json::value option(const protobuf::Message& options, const std::string& name) const;

  // Google's `field_behavior`, such as "REQUIRED" and "OUTPUT_ONLY".
  std::set<std::string, std::less<>> behaviors(const protobuf::FieldDescriptor& field) const;
  // Each is empty if the option is not set.
  json::object resource(const protobuf::Descriptor& message) const;
  json::object http(const protobuf::MethodDescriptor& method) const;

 private:
  struct Pool;
  std::shared_ptr<Pool> pool_;
};

// The comment before a definition, or else the one after it. It takes `protoc --include_source_info`.
std::string comment_of(const protobuf::Descriptor& message);
std::string comment_of(const protobuf::FieldDescriptor& field);
std::string comment_of(const protobuf::EnumDescriptor& choice);

// "team.proto:12: example.Team.name", without the line if the set has none.
std::string place_of(const protobuf::Descriptor& message);
std::string place_of(const protobuf::FieldDescriptor& field);

}  // namespace kedge
