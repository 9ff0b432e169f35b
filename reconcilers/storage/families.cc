#include "reconcilers/storage/families.h"

#include "reconcilers/core/fold.h"

namespace kedge {

std::int64_t read_time_ms(const Context& context) {
  const auto* reading = reading_in(context.object.state, "get");
  return reading ? reading->time_ms() : context.object.state.applied_ms();
}

const Family* storage_family(std::string_view code) {
  if (code == "bucket") return &bucket_family();
  if (code == "certificate-template") return &certificate_template_family();
  if (code == "crypto-key") return &crypto_key_family();
  if (code == "secret") return &secret_family();
  if (code == "secret-version") return &secret_version_family();
  return code == "service-account" ? &service_account_family() : nullptr;
}

}  // namespace kedge
