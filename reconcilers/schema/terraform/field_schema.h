#pragma once

#include <string>
#include <string_view>

#include "reconcilers/schema/model/schema.h"
#include "reconcilers/schema/terraform/provider_schema.h"

// A Terraform field as a manifest has it, before any mapping.
namespace kedge {

// "ipv4_cidr_block" gives "ipv4CidrBlock": an acronym is a word like any other.
std::string manifest_name(std::string_view terraform_name);

// The field's description, led by its deprecation. `text` takes the place of the provider's unless it is empty.
std::string describe_field(const TerraformField& field, std::string_view text = {});

// `is_set` says whether a user gives the value. Two fields of an object that come to one name are an error.
Schema field_schema(const TerraformField& field, bool is_set, Problems& problems);

}  // namespace kedge
