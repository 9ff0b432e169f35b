#pragma once

#include <expected>
#include <string>
#include <string_view>

#include "daemon/net/url.h"

namespace kedge::net {

// Reads [http://][user:password@]host[:port]. The error never quotes the text.
std::expected<Url, std::string> parse_proxy(std::string_view text);

// Whether a NO_PROXY list covers the URL. An entry is `*`, a domain with all under it (a leading `.` or `*.` changes
// nothing), an IP address or a CIDR range; a domain or address may have a port. No name is resolved.
bool bypasses_proxy(std::string_view no_proxy, const Url& url);

// The CONNECT request that asks `proxy` for a tunnel to `origin`.
std::string tunnel_request(const Url& proxy, const Url& origin);

}  // namespace kedge::net
