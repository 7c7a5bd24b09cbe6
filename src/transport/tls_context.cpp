#include "transport/tls_context.h"

#include <chrono>
#include <condition_variable>
#include <string_view>
#include <utility>
#include <vector>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <pthread.h>

#include "base/log.h"

namespace portico::transport {
namespace {

constexpr auto look_interval = std::chrono::milliseconds{500};

template <class T, auto release>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(release), release>>;
using Certificate = Owned<X509, X509_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;

auto reader_of(const Pem& pem) -> Owned<BIO, BIO_free> {
  return Owned<BIO, BIO_free>{BIO_new_mem_buf(pem.text.data(), static_cast<int>(pem.text.size()))};
}

/// OpenSSL would otherwise ask for one at the terminal.
auto no_passphrase(char* /*text*/, int /*size*/, int /*is_writing*/, void* /*context*/) -> int { return -1; }

auto unusable(const Pem& pem) -> Failure {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  return invalid("{} cannot be used: {}", pem.origin, reason ? reason : "OpenSSL gives no reason");
}

auto read_certificates(const Pem& pem) -> Result<std::vector<Certificate>> {
  const auto reader = reader_of(pem);
  std::vector<Certificate> certificates;
  while (X509* next = PEM_read_bio_X509_AUX(reader.get(), nullptr, no_passphrase, nullptr)) {
    certificates.emplace_back(next);
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return invalid("{}: certificate {} is cut short or damaged", pem.origin, certificates.size() + 1);
  }
  if (certificates.empty()) {
    return invalid("{} holds no certificate; expected PEM text with -----BEGIN CERTIFICATE-----", pem.origin);
  }
  return certificates;
}

auto read_key(const Pem& pem) -> Result<Key> {
  if (Key key{PEM_read_bio_PrivateKey(reader_of(pem).get(), nullptr, no_passphrase, nullptr)}) return key;
  if (pem.text.contains("ENCRYPTED")) {
    return invalid("{} needs a passphrase; remove that with `openssl pkey -in OLD -out NEW`", pem.origin);
  }
  return invalid("{} holds no whole private key; expected PEM text with -----BEGIN PRIVATE KEY-----", pem.origin);
}

auto show_certificate(SSL_CTX* context, const Credentials& credentials) -> Result<void> {
  PORTICO_ASSIGN(const auto chain, read_certificates(credentials.certificate));
  PORTICO_ASSIGN(const Key key, read_key(credentials.key));
  if (X509_check_private_key(chain.front().get(), key.get()) != 1) {
    return invalid("{} is not the key of the first certificate in {}", credentials.key.origin,
                   credentials.certificate.origin);
  }
  if (SSL_CTX_use_certificate(context, chain.front().get()) != 1) return unusable(credentials.certificate);
  if (SSL_CTX_use_PrivateKey(context, key.get()) != 1) return unusable(credentials.key);
  for (const Certificate& issuer : std::span{chain}.subspan(1)) {
    if (SSL_CTX_add1_chain_cert(context, issuer.get()) != 1) return unusable(credentials.certificate);
  }
  if (X509_cmp_current_time(X509_get0_notAfter(chain.front().get())) < 0) {
    log::warning("{} has expired, so clients will not trust it; renew it", credentials.certificate.origin);
  }
  return {};
}

auto demand_certificates(SSL_CTX* context, const Pem& pem) -> Result<void> {
  PORTICO_ASSIGN(const auto authorities, read_certificates(pem));
  for (const Certificate& authority : authorities) {
    if (X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.get()) != 1 ||
        SSL_CTX_add_client_CA(context, authority.get()) != 1) {
      return unusable(pem);
    }
  }
  // An authority in the file is trusted even if the root that signed it is not there.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  return {};
}

auto octets_of(std::string_view text) -> const unsigned char* {
  return reinterpret_cast<const unsigned char*>(std::to_address(text.begin()));
}

auto choose_protocol(SSL* /*connection*/, const unsigned char** chosen, unsigned char* size,
                     const unsigned char* offered, unsigned offered_size, void* /*context*/) -> int {
  static constexpr std::string_view preferred = "\x02h2\x08http/1.1";
  const int outcome = SSL_select_next_proto(const_cast<unsigned char**>(chosen), size, octets_of(preferred),
                                            preferred.size(), offered, offered_size);
  return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

auto make_handle(const Credentials& credentials) -> Result<TlsContext::Handle> {
  ERR_clear_error();
  TlsContext::Handle handle{SSL_CTX_new(TLS_server_method()), SSL_CTX_free};
  SSL_CTX* context = handle.get();
  if (!context) return unusable(credentials.certificate);

  // What HTTP/2 demands of TLS 1.2.
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_alpn_select_cb(context, choose_protocol, nullptr);

  // An idle connection holds no buffers, and a past one nothing. Tickets resume a session until the next renewal.
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  constexpr std::string_view application = "portico";
  SSL_CTX_set_session_id_context(context, octets_of(application), application.size());

  PORTICO_TRY(show_certificate(context, credentials));
  if (credentials.client_authorities) PORTICO_TRY(demand_certificates(context, *credentials.client_authorities));
  return handle;
}

}  // namespace

auto TlsContext::open(CredentialSource source) -> Result<std::shared_ptr<const TlsContext>> {
  PORTICO_ASSIGN(Credentials first, source());
  PORTICO_ASSIGN(Handle handle, make_handle(first));
  return std::make_shared<const TlsContext>(std::move(source), std::move(first), std::move(handle));
}

TlsContext::TlsContext(CredentialSource source, Credentials first, Handle handle)
    : handle_{std::move(handle)},
      follower_{[this, source = std::move(source), first = std::move(first)](const std::stop_token& stop) {
        follow(stop, source, first);
      }} {}

auto TlsContext::current() const -> Handle {
  const std::scoped_lock lock{mutex_};
  return handle_;
}

/// A change counts once two looks agree, since a certificate and its key are not written at the same moment.
void TlsContext::follow(const std::stop_token& stop, const CredentialSource& source, Result<Credentials> tried) {
  pthread_setname_np(pthread_self(), "portico-tls");
  std::mutex unshared;
  std::unique_lock lock{unshared};
  std::condition_variable_any sleep;
  Result<Credentials> last_seen = tried;
  while (!sleep.wait_for(lock, stop, look_interval, [&] { return stop.stop_requested(); })) {
    Result<Credentials> seen = source();
    if (seen == last_seen && seen != tried) renew(tried = seen);
    last_seen = std::move(seen);
  }
}

void TlsContext::renew(const Result<Credentials>& credentials) {
  auto handle = credentials.and_then(make_handle);
  if (!handle) {
    log::warning("keeping the TLS certificate in use: {}", handle.error().message);
    return;
  }
  {
    const std::scoped_lock lock{mutex_};
    handle_.swap(*handle);
  }
  log::info("reloaded {}", credentials->certificate.origin);
}

}  // namespace portico::transport
