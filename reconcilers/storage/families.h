#pragma once

#include <cstdint>

#include "reconcilers/core/family.h"

namespace kedge {

const Family& bucket_family();
const Family& certificate_template_family();
const Family& crypto_key_family();
const Family& secret_family();
const Family& secret_version_family();
const Family& service_account_family();

// When the resource was last read. It is the only clock that a kind's code has, and one that a replay repeats.
std::int64_t read_time_ms(const Context& context);

}  // namespace kedge
