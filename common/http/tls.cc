#include "common/http/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <vector>

namespace podprof::http {
namespace {

template <typename T, auto Free>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(Free), Free>>;
using Certificate = Owned<X509, X509_free>;
using PolicyHandle = std::shared_ptr<TlsPolicy>;

Owned<BIO, BIO_free> reader_of(const std::string& pem) {
  return Owned<BIO, BIO_free>(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
}

std::vector<Certificate> read_certificates(const std::string& pem) {
  std::vector<Certificate> certificates;
  const auto reader = reader_of(pem);
  while (Certificate next{PEM_read_bio_X509(reader.get(), nullptr, nullptr, nullptr)}) {
    certificates.push_back(std::move(next));
  }
  ERR_clear_error();  // the end of the input counts as one
  return certificates;
}

Result<> trust_only(SSL_CTX* context, const TlsSettings& settings) {
  if (settings.ca_pem.empty() && settings.ca_file.empty()) return {};
  // Emptied first, so that a failure below trusts nobody.
  SSL_CTX_set_cert_store(context, X509_STORE_new());
  std::string pem = settings.ca_pem;
  if (pem.empty()) {
    PODPROF_ASSIGN(pem, read_file(settings.ca_file));
  }
  const std::vector<Certificate> authorities = read_certificates(pem);
  if (authorities.empty()) return bad_input("the CA bundle holds no certificate", "give it in PEM form");
  X509_STORE* store = SSL_CTX_get_cert_store(context);
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);  // a bundle may hold just an intermediate
  for (const Certificate& authority : authorities) X509_STORE_add_cert(store, authority.get());
  return {};
}

Result<> present_identity(SSL_CTX* context, const TlsSettings& settings) {
  if (settings.client_certificate_pem.empty() && settings.client_key_pem.empty()) return {};
  const std::vector<Certificate> chain = read_certificates(settings.client_certificate_pem);
  const auto no_password = [](char*, int, int, void*) { return 0; };
  const Owned<EVP_PKEY, EVP_PKEY_free> key(
      PEM_read_bio_PrivateKey(reader_of(settings.client_key_pem).get(), nullptr, no_password, nullptr));
  if (chain.empty() || !key ||
      SSL_CTX_use_cert_and_key(context, chain.front().get(), key.get(), nullptr, 1) != 1) {
    ERR_clear_error();
    return bad_input("the client certificate and key cannot be used",
                     "give a matching pair in PEM form, with no passphrase");
  }
  for (size_t i = 1; i < chain.size(); ++i) SSL_CTX_add1_chain_cert(context, chain[i].get());
  return {};
}

int policy_slot() {
  const auto release = [](void*, void* handle, CRYPTO_EX_DATA*, int, long, void*) {
    delete static_cast<PolicyHandle*>(handle);
  };
  static const int slot = SSL_CTX_get_ex_new_index(0, nullptr, nullptr, nullptr, release);
  return slot;
}

}  // namespace

Result<std::shared_ptr<TlsPolicy>> TlsPolicy::create(const TlsSettings& settings, const Url& server) {
  auto policy = std::make_shared<TlsPolicy>(settings, server);
  const Owned<SSL_CTX, SSL_CTX_free> trial(SSL_CTX_new(TLS_client_method()));
  PODPROF_TRY(policy->apply(trial.get()));
  return policy;
}

TlsPolicy::TlsPolicy(TlsSettings settings, Url server)
    : settings_(std::move(settings)), server_(std::move(server)) {
  if (!settings_.server_name.empty()) server_.host = settings_.server_name;
}

Result<> TlsPolicy::apply(SSL_CTX* context) {
  SSL_CTX_set_ex_data(context, policy_slot(), new PolicyHandle(shared_from_this()));
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_cert_verify_callback(context, verify, this);
  SSL_CTX_set_info_callback(context, announce_name);
  PODPROF_TRY(trust_only(context, settings_));
  return present_identity(context, settings_);
}

std::string TlsPolicy::rejection() const {
  const std::scoped_lock lock(mutex_);
  return rejection_;
}

int TlsPolicy::verify(X509_STORE_CTX* chain, void* policy) {
  auto& self = *static_cast<TlsPolicy*>(policy);
  if (self.settings_.skip_verification) return 1;
  X509_STORE_CTX_set_verify_cb(chain, [](int verdict, X509_STORE_CTX*) { return verdict; });
  X509_VERIFY_PARAM* expected = X509_STORE_CTX_get0_param(chain);
  const char* name = self.server_.host.c_str();
  const int named = self.server_.host_is_address() ? X509_VERIFY_PARAM_set1_ip_asc(expected, name)
                                                   : X509_VERIFY_PARAM_set1_host(expected, name, 0);
  const bool trusted = named == 1 && X509_verify_cert(chain) == 1;
  const std::scoped_lock lock(self.mutex_);
  self.rejection_ = trusted ? "" : X509_verify_cert_error_string(X509_STORE_CTX_get_error(chain));
  return trusted ? 1 : 0;
}

void TlsPolicy::announce_name(const SSL* connection, int moment, int /*result*/) {
  if ((moment & SSL_CB_HANDSHAKE_START) == 0) return;
  const auto* handle =
      static_cast<PolicyHandle*>(SSL_CTX_get_ex_data(SSL_get_SSL_CTX(connection), policy_slot()));
  const Url& server = (*handle)->server_;
  // This callback is the only moment at which cpprestsdk lets us see the connection before its first message.
  if (!server.host_is_address()) SSL_set_tlsext_host_name(const_cast<SSL*>(connection), server.host.c_str());
}

}  // namespace podprof::http
