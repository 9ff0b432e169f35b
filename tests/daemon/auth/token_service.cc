#include "tests/daemon/auth/token_service.h"

#include <fmt/chrono.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <boost/asio/io_context.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <sstream>
#include <thread>
#include <utility>

#include "tests/daemon/net/loop.h"

namespace kedge::test {
namespace {

namespace json = boost::json;

EVP_PKEY* rsa_key() {
  static const std::shared_ptr<EVP_PKEY> key(EVP_RSA_gen(2048), EVP_PKEY_free);
  return key.get();
}

std::string from_base64_url(const std::string& text) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  EXPECT_EQ(text.find_first_not_of(kDigits), std::string::npos) << text;
  std::string bytes;
  std::size_t bits = 0;
  int count = 0;
  for (const char digit : text) {
    bits = bits << 6 | kDigits.find(digit);
    count += 6;
    if (count < 8) continue;
    count -= 8;
    bytes.push_back(static_cast<char>(bits >> count));
  }
  return bytes;
}

std::string unescaped(const std::string& text) {
  EXPECT_THAT(text, testing::MatchesRegex("([A-Za-z0-9._~-]|%[0-9A-F]{2})*"));
  std::string plain;
  for (std::size_t at = 0; at < text.size(); at += text[at] == '%' ? 3 : 1) {
    plain.push_back(text[at] == '%' ? static_cast<char>(std::stoi(text.substr(at + 1, 2), nullptr, 16)) : text[at]);
  }
  return plain;
}

}  // namespace

Form form_of(const HttpRequest& request) {
  EXPECT_EQ(request.method, "POST");
  EXPECT_EQ(header(request.headers, "Content-Type"), "application/x-www-form-urlencoded");
  Form form;
  std::istringstream body(request.body);
  for (std::string name, value; std::getline(body, name, '=') && std::getline(body, value, '&');) {
    form[name] = unescaped(value);
  }
  return form;
}

const std::string& private_key() {
  static const std::string pem = [] {
    const std::shared_ptr<BIO> memory(BIO_new(BIO_s_mem()), BIO_free);
    PEM_write_bio_PrivateKey(memory.get(), rsa_key(), nullptr, nullptr, 0, nullptr, nullptr);
    std::string text(BIO_ctrl_pending(memory.get()), '\0');
    BIO_read(memory.get(), text.data(), static_cast<int>(text.size()));
    return text;
  }();
  return pem;
}

json::value verified(const std::string& jwt) {
  const auto first = jwt.find('.');
  const auto last = jwt.rfind('.');
  const std::string signature = from_base64_url(jwt.substr(last + 1));
  const std::shared_ptr<EVP_MD_CTX> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  EVP_DigestVerifyInit(context.get(), nullptr, EVP_sha256(), nullptr, rsa_key());
  if (EVP_DigestVerify(context.get(), reinterpret_cast<const unsigned char*>(signature.data()), signature.size(),
                       reinterpret_cast<const unsigned char*>(jwt.data()), last) != 1) {
    return nullptr;
  }
  return json::object{{"header", json::parse(from_base64_url(jwt.substr(0, first)))},
                      {"claims", json::parse(from_base64_url(jwt.substr(first + 1, last - first - 1)))}};
}

TokenServiceFixture::TokenServiceFixture()
    : server_io_(std::make_unique<boost::asio::io_context>()),
      client_io_(std::make_unique<boost::asio::io_context>()),
      client_(std::make_unique<HttpClient>(*client_io_, HttpClientOptions{})) {
  const auto handler = [this](HttpRequest request, const Peer&, const HttpServer::Respond& respond) {
    serve(std::move(request), respond);
  };
  server_ = HttpServer::listen_tcp(*server_io_, "127.0.0.1:0", handler).value();
  environment["GCE_METADATA_HOST"] = "127.0.0.1:" + std::to_string(server_->port());
  base_url = "http://" + environment["GCE_METADATA_HOST"];
  options.endpoint = base_url;
  options.clock = [this] { return now; };
  options.environment = [this](const std::string& name) {
    return environment.contains(name) ? std::optional(environment[name]) : std::nullopt;
  };
}

TokenServiceFixture::~TokenServiceFixture() = default;

void TokenServiceFixture::serve(HttpRequest request, const HttpServer::Respond& respond) {
  requests.push_back(std::move(request));
  if (!answers.empty()) {
    respond(answers.front());
    return answers.pop_front();
  }
  const std::string token = "t" + std::to_string(requests.size());
  json::object body{{"access_token", token}, {"expires_in", 3600}, {"token_type", "Bearer"}};
  if (requests.back().url.ends_with(":generateAccessToken")) {
    const std::tm expiry = fmt::gmtime(now + std::chrono::hours(1));
    body = {{"accessToken", token}, {"expireTime", fmt::format("{:%Y-%m-%dT%H:%M:%S}Z", expiry)}};
  }
  respond(HttpResponse{.body = json::serialize(body)});
}

json::object TokenServiceFixture::key_file() const {
  return {
      {"type", "service_account"},    {"client_email", "robot@p.test"},       {"private_key_id", "key-1"},
      {"private_key", private_key()}, {"token_uri", base_url + "/key-token"}, {"universe_domain", "googleapis.com"}};
}

json::object TokenServiceFixture::user_file() {
  return {{"type", "authorized_user"},
          {"client_id", "client-1"},
          {"client_secret", "hunter2"},
          {"refresh_token", "1//0gXq+Zr7&Lw=Kp9vTm"}};
}

json::object TokenServiceFixture::external_file(json::object source) const {
  return {{"type", "external_account"},
          {"audience", "//pools/ci"},
          {"subject_token_type", "urn:ietf:params:oauth:token-type:jwt"},
          {"token_url", base_url + "/sts"},
          {"credential_source", std::move(source)}};
}

std::string TokenServiceFixture::iam_url(const std::string& account) const {
  return base_url + "/accounts/" + account + ":generateAccessToken";
}

std::string TokenServiceFixture::load() {
  auto loaded = Tokens::load(*client_, options);
  if (!loaded) return loaded.error();
  tokens = std::move(*loaded);
  return "";
}

std::string TokenServiceFixture::load(const json::object& file) { return load_text(json::serialize(file)); }

std::string TokenServiceFixture::load_text(const std::string& text) {
  options.credentials_file = folder.write("credentials.json", text);
  return load();
}

std::shared_ptr<std::string> TokenServiceFixture::begin(const Principal& principal) {
  auto outcome = std::make_shared<std::string>();
  tokens->authorise(principal, [outcome](const std::expected<Headers, CallFailure>& headers) {
    EXPECT_EQ(*outcome, "") << "called back twice";
    if (!headers) {
      EXPECT_NE(headers.error().kind, CallFailure::Kind::kLost);
      const bool refused = headers.error().kind == CallFailure::Kind::kRefused;
      *outcome = (refused ? "refused: " : "not sent: ") + headers.error().message;
      return;
    }
    const std::string_view token = header(*headers, "Authorization");
    const std::string_view project = header(*headers, "x-goog-user-project");
    *outcome = fmt::format("{}{}{}", token.empty() ? "no token" : token, project.empty() ? "" : " for ", project);
  });
  return outcome;
}

std::string TokenServiceFixture::authorise(const Principal& principal) {
  const auto outcome = begin(principal);
  settle();
  return *outcome;
}

void TokenServiceFixture::reject(const std::string& token, const Principal& principal) {
  tokens->reject(principal, {{"Authorization", "Bearer " + token}});
}

void TokenServiceFixture::settle() {
  server_io_->restart();
  const std::jthread serving([this] { server_io_->run(); });
  client_io_->restart();
  client_io_->run_for(kPatience);
  EXPECT_TRUE(client_io_->stopped());
  server_io_->stop();
}

}  // namespace kedge::test
