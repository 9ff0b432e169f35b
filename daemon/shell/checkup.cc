#include "daemon/shell/checkup.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <ctime>

#include "daemon/net/endpoint.h"
#include "daemon/net/url.h"
#include "daemon/shell/transport.h"

namespace kedge {
namespace {

using enum Check::Result;
using Permissions = std::vector<std::string>;

constexpr const char* kResourceManager = "cloudresourcemanager.googleapis.com";
constexpr std::size_t kPermissionsPerCall = 100;
constexpr std::int64_t kSkewToWarnOfSeconds = 30;
constexpr std::int64_t kSkewToFailSeconds = 300;

std::string refusal_text(const HttpResult& result) {
  if (!result) return result.error().message;
  const auto message = text_at(parse_or_empty(result->body), "error.message");
  return fmt::format("the answer was {}{}{}", result->status, message.empty() ? "" : ": ", message.substr(0, 400));
}

// How far this machine's clock is ahead.
std::optional<std::int64_t> skew_seconds(const HttpResponse& response) {
  const auto date = parse_http_date(header(response.headers, "Date"));
  return date ? std::optional(std::time(nullptr) - *date) : std::nullopt;
}

Check clock_check(std::optional<std::int64_t> skew) {
  if (!skew) return {"clock", kUnchecked, "no answer had a Date header"};
  const auto size = std::abs(*skew);
  if (size <= kSkewToWarnOfSeconds) return {"clock", kOk, fmt::format("it is within {} s of the cloud's", size + 1)};
  return {"clock", size > kSkewToFailSeconds ? kFailed : kWarning,
          fmt::format("it is {} s {} the cloud's", size, *skew > 0 ? "ahead of" : "behind"),
          "Keep it set, as with `timedatectl set-ntp true`. Tokens and credentials depend on it."};
}

// Runs its steps in turn. A step's calls are all out at once, and the next step begins when the last has its answer.
class Checkup : public std::enable_shared_from_this<Checkup> {
 public:
  Checkup(boost::asio::io_context& io, Config config, Needs needs, Checks before,
          std::function<void(const Checks&)> done)
      : io_(io),
        config_(std::move(config)),
        needs_(std::move(needs)),
        checks_(std::move(before)),
        done_(std::move(done)),
        client_(io, HttpClientOptions::from_environment()) {}

  void advance() {
    static constexpr std::array kSteps = {
        &Checkup::ask_hosts,       &Checkup::judge_reach,       &Checkup::ask_credentials, &Checkup::judge_logins,
        &Checkup::ask_permissions, &Checkup::judge_permissions, &Checkup::judge_objects};
    if (step_ == kSteps.size()) return done_(checks_);
    ++pending_;
    (this->*kSteps.at(step_++))();
    answered();
  }

 private:
  struct Login {
    Call call;  // with no request
    std::optional<Check> failure;
    std::string doubt;  // the answer, if it says nothing of the token
  };

  // What one login may do in one project.
  struct Inquiry {
    std::map<std::string, KindNeeds> kinds;
    std::set<std::string> granted;
    std::set<std::string> untestable;
    std::string refusal;
  };

  // Posted, so that the transport is never destroyed from inside its own call.
  void answered() {
    if (--pending_ == 0) boost::asio::post(io_, [self = shared_from_this()] { self->advance(); });
  }

  HttpClient::Done awaiting(HttpClient::Done then) {
    ++pending_;
    return [self = shared_from_this(), then = std::move(then)](HttpResult result) {
      then(std::move(result));
      self->answered();
    };
  }

  void call(const std::string& login, HttpRequest request, HttpClient::Done then) {
    auto call = logins_.at(login).call;
    call.request = std::move(request);
    transport_->send(std::move(call), [done = awaiting(std::move(then))](CallResult result) {
      done(result ? HttpResult(std::get<HttpResponse>(std::move(*result))) : std::unexpected(result.error()));
    });
  }

  // With no token, so that any answer but a server's error will do.
  void ask_hosts() {
    needs_.hosts.insert(kResourceManager);
    for (const auto& host : needs_.hosts) {
      client_.send(redirect_to(config_.endpoint, {"GET", fmt::format("https://{}/", host)}),
                   awaiting([this, host](const HttpResult& result) {
                     if (!result || result->status >= 500) unreached_[host] = refusal_text(result);
                     if (result && !skew_) skew_ = skew_seconds(*result);
                   }));
    }
  }

  void judge_reach() {
    const auto through = config_.endpoint.empty() ? "" : fmt::format(", through {}", config_.endpoint);
    for (const auto& host : needs_.hosts) {
      if (!unreached_.contains(host)) {
        checks_.push_back({"reach", kOk, fmt::format("{} answers{}", host, through)});
      } else {
        checks_.push_back({"reach", kFailed, fmt::format("{} does not answer: {}", host, unreached_.at(host)),
                           config_.endpoint.empty() ? "Check DNS, the firewall's rule for port 443, and HTTPS_PROXY."
                                                    : "Check the endpoint's URL, and that it is running."});
      }
    }
    checks_.push_back(clock_check(skew_));
  }

  // Notes the login, and gives its name.
  std::string login_of(const Actor& actor) {
    Call call{.space = actor.space};
    std::string name = "kedge's own account";
    if (!actor.provider_config.empty()) {
      name = fmt::format("the account of {}", title_of(actor.provider_config));
      call.credentials = needs_.credentials.at(actor.provider_config);
    } else if (const auto account = config_.principal_for(actor.space).service_account; !account.empty()) {
      name = account;
    }
    logins_.try_emplace(name, Login{std::move(call)});
    return name;
  }

  void ask_credentials() {
    auto transport = Transport::open(io_, config_);
    if (!transport) {
      return checks_.push_back({"credentials", kFailed, transport.error(),
                                "Give a service account's key with --credentials or GOOGLE_APPLICATION_CREDENTIALS."});
    }
    transport_ = std::move(*transport);
    if (unreached_.contains(kResourceManager))
      return checks_.push_back({"credentials", kUnchecked, "there is nobody to show them to"});
    login_of({});
    for (const auto& [space, principal] : config_.namespaces) login_of({.space = space});
    for (const auto& [actor, kinds] : needs_.permissions) login_of(actor);
    for (auto& entry : logins_) {
      const auto judge = [&entry](const HttpResult& result) {
        if (result && result->status != 401) {
          // Only Google itself, and not on a bad day, has looked at the token.
          if (result->status >= 500 || !parse_object(result->body)) entry.second.doubt = refusal_text(result);
          return;
        }
        entry.second.failure = Check{
            "credentials", kFailed,
            fmt::format("{} {}: {}", entry.first, result ? "is not accepted" : "gets no token", refusal_text(result)),
            entry.first.contains('@')
                ? "Check that it exists, and that kedge's own account has roles/iam.serviceAccountTokenCreator on it."
                : "Check that the account and its key are still enabled, or replace the key."};
      };
      call(entry.first, {"GET", fmt::format("https://{}/v3/projects:search?pageSize=1", kResourceManager)}, judge);
    }
  }

  void judge_logins() {
    for (const auto& [name, login] : logins_) {
      const auto source = login.call.credentials.empty() ? transport_->credentials_source() : "a Secret";
      const auto verdict = login.doubt.empty() ? "is accepted" : fmt::format("could not be tried, as {}", login.doubt);
      checks_.push_back(login.failure.value_or(Check{"credentials", login.doubt.empty() ? kOk : kUnchecked,
                                                     fmt::format("{} {}; source: {}", name, verdict, source)}));
    }
  }

  void ask_permissions() {
    if (logins_.empty()) return;
    for (const auto& [actor, kinds] : needs_.permissions) {
      auto& inquiry = inquiries_[{login_of(actor), actor.project}];
      for (const auto& [kind, needs] : kinds) {
        auto& merged = inquiry.kinds[kind];
        merged.permissions.insert(needs.permissions.begin(), needs.permissions.end());
        merged.at_present.insert(needs.at_present.begin(), needs.at_present.end());
        merged.is_ready = merged.is_ready && needs.is_ready;
      }
    }
    for (auto& [whose, inquiry] : inquiries_) {
      std::set<std::string> all;
      for (const auto& [kind, needs] : inquiry.kinds) all.insert(needs.permissions.begin(), needs.permissions.end());
      if (logins_.at(whose.first).failure) {
        inquiry.refusal = "its credentials do not work";
      } else {
        test(whose, {all.begin(), all.end()});
      }
    }
  }

  // One permission that does not apply to a project spoils the whole call, so a refused list is asked again in halves.
  void test(const std::pair<std::string, std::string>& whose, const Permissions& asked) {
    const auto in_halves = [this, whose, asked] {
      const auto middle = asked.begin() + std::ssize(asked) / 2;
      test(whose, {asked.begin(), middle});
      test(whose, {middle, asked.end()});
    };
    if (asked.empty()) return;
    if (asked.size() > kPermissionsPerCall) return in_halves();
    json::object body;
    body["permissions"] = json::array(asked.begin(), asked.end());
    const auto url =
        fmt::format("https://{}/v3/projects/{}:testIamPermissions", kResourceManager, percent_encode(whose.second));
    call(whose.first, {"POST", url, {{"Content-Type", "application/json"}}, to_text(body)},
         [&inquiry = inquiries_.at(whose), asked, in_halves](const HttpResult& result) {
           const auto answer = result && result->status == 200 ? parse_object(result->body) : std::nullopt;
           if (answer) {
             for (const auto& held : array_of(find(*answer, "permissions"))) inquiry.granted.insert(text_of(&held));
           } else if (!result || result->status != 400) {
             inquiry.refusal = refusal_text(result);
           } else {
             asked.size() > 1 ? in_halves() : void(inquiry.untestable.insert(asked.front()));
           }
         });
  }

  void judge_inquiry(const std::string& whose, const Inquiry& inquiry) {
    if (!inquiry.refusal.empty()) {
      return checks_.push_back(
          {"permissions", kUnchecked, fmt::format("{}: {}", whose, inquiry.refusal),
           fmt::format("To ask takes working credentials, a project that exists, and {} enabled.", kResourceManager)});
    }
    std::vector<std::string> satisfied;
    for (const auto& [kind, needs] : inquiry.kinds) {
      Permissions missing;
      Permissions missing_later;
      bool holds_some = false;
      for (const auto& permission : needs.permissions) {
        holds_some = holds_some || inquiry.granted.contains(permission);
        if (inquiry.granted.contains(permission) || inquiry.untestable.contains(permission)) continue;
        (needs.at_present.contains(permission) ? missing : missing_later).push_back(permission);
      }
      if (!missing_later.empty()) {
        checks_.push_back({"permissions", kWarning,
                           fmt::format("{} will lack, for {}: {}", whose, kind, fmt::join(missing_later, ", ")),
                           "A pause or the daemon's mode holds these calls back. Grant them before that ends."});
      }
      if (missing.empty()) {
        if (missing_later.empty() && holds_some) satisfied.push_back(kind);
        continue;
      }
      // What is ready was read. If the project does not allow even that, the grants are on the resources.
      const bool is_granted_below = needs.is_ready && std::ranges::any_of(missing, [](const std::string& permission) {
                                      return is_for_reading(permission) && !permission.ends_with(".list");
                                    });
      checks_.push_back({"permissions", is_granted_below ? kWarning : kFailed,
                         fmt::format("{} lacks, for {}: {}", whose, kind, fmt::join(missing, ", ")),
                         is_granted_below
                             ? "Its objects are ready, so these may be granted on the resources. If not, grant them."
                             : "Grant it a role with these. A grant on a single resource does not show here."});
    }
    if (!satisfied.empty())
      checks_.push_back({"permissions", kOk, fmt::format("{} may keep {}", whose, fmt::join(satisfied, ", "))});
    if (!inquiry.untestable.empty()) {
      checks_.push_back(
          {"permissions", kUnchecked,
           fmt::format("{}: a project cannot be asked about {}", whose, fmt::join(inquiry.untestable, ", "))});
    }
  }

  void judge_permissions() {
    for (const auto& [whose, inquiry] : inquiries_)
      judge_inquiry(fmt::format("{} in the project {}", whose.first, whose.second), inquiry);
    for (const auto& [kind, why] : needs_.unchecked)
      checks_.push_back({"permissions", kUnchecked, fmt::format("{}: {}", kind, why)});
    if (inquiries_.empty() && needs_.unchecked.empty()) {
      checks_.push_back(
          {"permissions", kUnchecked,
           needs_.permissions.empty() ? "kedge knows of no applied object" : "there are no credentials to ask with"});
    }
  }

  void judge_objects() {
    for (const auto& [kind, trouble] : needs_.denied) {
      checks_.push_back(
          {"objects", kFailed,
           fmt::format("calls are refused for {} of the kind {}. {}", trouble.count, kind, trouble.example),
           "Enable the API or grant what the message names, then run `kedge sync`. A new key takes a restart."});
    }
    for (const auto& [kind, trouble] : needs_.stuck) {
      checks_.push_back(
          {"objects", kWarning,
           fmt::format("{} of the kind {} cannot go on without a person. {}", trouble.count, kind, trouble.example),
           fmt::format("`kedge get {} -A -o wide` gives the reason for each.", kind)});
    }
  }

  boost::asio::io_context& io_;
  Config config_;
  Needs needs_;
  Checks checks_;
  std::function<void(const Checks&)> done_;
  HttpClient client_;
  std::unique_ptr<Transport> transport_;
  std::size_t step_ = 0;
  int pending_ = 0;

  std::map<std::string, std::string> unreached_;  // why, by host
  std::optional<std::int64_t> skew_;
  std::map<std::string, Login> logins_;
  std::map<std::pair<std::string, std::string>, Inquiry> inquiries_;  // by login and project
};

}  // namespace

void check_cloud(boost::asio::io_context& io, Config config, Needs needs, Checks before,
                 std::function<void(const Checks&)> done) {
  std::make_shared<Checkup>(io, std::move(config), std::move(needs), std::move(before), std::move(done))->advance();
}

}  // namespace kedge
