#include "common/http/client.h"

#include <gmock/gmock.h>

#include <semaphore>

#include "tests/support/loopback_server.h"
#include "tests/support/scratch_folder.h"

namespace podprof::http {
namespace {

using ::testing::HasSubstr;
using testing::LoopbackServer;

Result<Response> send(const Endpoint& endpoint, const Request& request = {.path = "/"}) {
  PODPROF_ASSIGN(const auto client, make_client(endpoint));
  return client->send(request);
}

std::string outcome(const Result<Response>& response) {
  return response ? response->body : response.error().reason;
}

void echo(const httplib::Request& request, httplib::Response& response) {
  response.set_content(request.method + " " + request.target + " " + request.body, "text/plain");
}

TEST(Url, ReadsHostsPortsAndPaths) {
  EXPECT_EQ(parse_url("https://Example.test/")->origin(), "https://example.test");
  EXPECT_EQ(parse_url("http://example.test:80/a/b/")->path, "/a/b");
  EXPECT_EQ(parse_url("https://[fd00::1]:6443")->host, "fd00::1");
  EXPECT_EQ(parse_url("https://[fd00::1]")->authority(), "[fd00::1]");
  for (const char* bad : {"", "example.test", "ftp://a", "https://", "https://a:0", "https://a:x",
                          "https://fd00::1", "https://a b", "https://a/?q"}) {
    EXPECT_FALSE(parse_url(bad)) << bad;
  }
  EXPECT_THAT(parse_url("https://me:hunter2@a:x").error().message, ::testing::Not(HasSubstr("hunter2")));
}

TEST(Client, SendsThePathAndQueryAsEscaped) {
  const LoopbackServer server(echo);
  const Request request{.method = "PUT",
                        .path = escape_path("/a b/c+d"),
                        .query = {{"q", "x=1&y"}, {"unset", ""}},
                        .body = "hello"};
  EXPECT_EQ(outcome(send({server.url() + "/base"}, request)), "PUT /base/a%20b/c%2Bd?q=x%3D1%26y hello");
}

TEST(Client, RefusesAHeaderThatWouldStartAnother) {
  const LoopbackServer server(echo);
  EXPECT_EQ(outcome(send({server.url()}, {.path = "/", .headers = {{"a", "b\r\nc: d"}}})), "BadInput");
}

TEST(Client, DoesNotFollowRedirects) {
  const LoopbackServer server([](const auto&, auto& response) { response.set_redirect("/again"); });
  EXPECT_EQ(send({server.url()})->status, 302);
}

TEST(Client, RefusesAnAnswerOverTheLimit) {
  const LoopbackServer server(echo);
  EXPECT_EQ(outcome(send({server.url()}, {.path = "/", .max_response_bytes = 3})), "TooLarge");
}

TEST(Client, ABodyThatIsCutShortIsAnError) {
  const LoopbackServer server([](const auto&, httplib::Response& response) {
    response.set_content_provider(100, "text/plain", [](size_t, size_t, httplib::DataSink& sink) {
      sink.write("half", 4);
      return false;
    });
  });
  EXPECT_EQ(outcome(send({server.url()})), "Unreachable");
}

TEST(Client, AStreamThatFallsSilentEndsAtTheDeadlineOrWhenCancelled) {
  std::counting_semaphore<> finished(0);
  const LoopbackServer server([&](const auto&, httplib::Response& response) {
    response.set_chunked_content_provider("text/plain", [&](size_t, httplib::DataSink& sink) {
      sink.write("first", 5);
      finished.acquire();
      return false;
    });
  });
  EXPECT_EQ(outcome(send({server.url()}, {.path = "/", .timeout = std::chrono::milliseconds(200)})),
            "Timeout");

  std::stop_source stop;
  const auto cancel = [&](std::string_view) { return stop.request_stop(); };
  EXPECT_EQ(outcome(send({server.url()}, {.path = "/", .on_data = cancel, .stop = stop.get_token()})),
            "Cancelled");
  finished.release(2);
}

TEST(Client, GoesThroughAProxy) {
  const LoopbackServer proxy(echo);
  EXPECT_THAT(outcome(send({.url = "http://127.0.0.1:1", .proxy_url = proxy.url()})),
              HasSubstr("GET http://127.0.0.1:1/"));
}

class Tls : public ::testing::Test {
 protected:
  Tls() {
    certify("server", "IP:127.0.0.1,IP:::1,DNS:api.test");
    certify("other", "DNS:other.test");
  }

  void certify(const std::string& name, const std::string& names) const {
    const std::string command =
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=" + name +
        " -addext subjectAltName=" + names + " -keyout " + folder / name + ".key -out " + folder / name +
        ".crt 2>/dev/null";
    ASSERT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor): the words are our own
  }

  [[nodiscard]] std::string pem(const std::string& file) const { return read_file(folder / file).value(); }

  // Answers with the name that the client asked for.
  LoopbackServer serve(const std::string& address, const char* client_authority = nullptr) const {
    const auto handler = [](const httplib::Request& request, httplib::Response& response) {
      const char* name = SSL_get_servername(request.ssl, TLSEXT_NAMETYPE_host_name);
      response.set_content(name == nullptr ? "unnamed" : name, "text/plain");
    };
    return LoopbackServer(
        handler, address,
        std::make_unique<httplib::SSLServer>((folder / "server.crt").c_str(), (folder / "server.key").c_str(),
                                             client_authority));
  }

  testing::ScratchFolder folder;
};

TEST_F(Tls, TrustsOnlyTheGivenAuthorityAndTheRightName) {
  const LoopbackServer server = serve("127.0.0.1");
  const std::string url = server.url("https://127.0.0.1");
  const std::string authority = pem("server.crt");
  EXPECT_EQ(outcome(send({url, {.ca_pem = authority}})), "unnamed");
  EXPECT_EQ(outcome(send({url, {.ca_pem = authority, .server_name = "api.test"}})), "api.test");
  EXPECT_EQ(outcome(send({url, {.ca_pem = authority, .server_name = "other.test"}})), "CertificateRejected");
  EXPECT_EQ(outcome(send({url, {.ca_pem = pem("other.crt")}})), "CertificateRejected");
  EXPECT_EQ(outcome(send({url})), "CertificateRejected");
  EXPECT_EQ(outcome(send({url, {.skip_verification = true}})), "unnamed");
  EXPECT_EQ(outcome(send({url, {.ca_pem = "not PEM"}})), "BadInput");
}

TEST_F(Tls, ReachesAnIpv6Literal) {
  const LoopbackServer server = serve("::1");
  EXPECT_EQ(outcome(send({server.url("https://[::1]"), {.ca_pem = pem("server.crt")}})), "unnamed");
}

TEST_F(Tls, ReadsARotatedAuthorityFile) {
  const LoopbackServer server = serve("127.0.0.1");
  ASSERT_TRUE(write_file(folder / "ca", pem("other.crt")));
  const auto client = make_client({server.url("https://127.0.0.1"), {.ca_file = folder / "ca"}}).value();
  EXPECT_EQ(outcome(client->send({.path = "/"})), "CertificateRejected");
  ASSERT_TRUE(write_file(folder / "ca", pem("server.crt")));
  EXPECT_EQ(outcome(client->send({.path = "/"})), "unnamed");
}

TEST_F(Tls, PresentsAClientCertificate) {
  const LoopbackServer server = serve("127.0.0.1", (folder / "other.crt").c_str());
  Endpoint endpoint{server.url("https://127.0.0.1"), {.ca_pem = pem("server.crt")}};
  EXPECT_EQ(outcome(send(endpoint)), "Unreachable");
  endpoint.tls.client_certificate_pem = pem("other.crt");
  endpoint.tls.client_key_pem = pem("server.key");
  EXPECT_EQ(outcome(send(endpoint)), "BadInput");
  endpoint.tls.client_key_pem = pem("other.key");
  EXPECT_EQ(outcome(send(endpoint)), "unnamed");
}

}  // namespace
}  // namespace podprof::http
