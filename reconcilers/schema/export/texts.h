#pragma once

#include "reconcilers/schema/kind.h"
#include "reconcilers/schema/model/schema.h"

// What `validate` asks of each sort of text, as a schema. The patterns mean the same to RE2 and to JavaScript.
namespace kedge {

Schema object_name_schema(std::string description);
Schema namespace_name_schema(std::string description);

// An object's name, namespace, labels and annotations. A CRD may not describe them.
Schema metadata_schema(bool namespaced);

// A string, an enum, a duration or a time.
Schema text_schema(const pb::ApiField& api);

// The values of an enum that the kind's file lists, where the schema lets others pass as well. Else its plain `enum`.
const json::array& listed_values(const Schema& schema);

// A field that gives a parameter of the resource's name.
Schema parameter_schema(const Kind& kind, const pb::SpecField& spec);

// Each spelling of a reference's `external`.
Schema external_schema(const Field& reference);

}  // namespace kedge
