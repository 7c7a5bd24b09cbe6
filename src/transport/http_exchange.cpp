#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "transport/http2_stream.h"
#include "transport/http_upload.h"

namespace portico::transport {
namespace {

/// A plain HTTP request on an HTTP/2 stream.
class HttpExchange final : public Exchange, private HttpReceiver {
 public:
  explicit HttpExchange(Http2Stream& stream)
      : stream_{stream}, visit_{stream.services(), stream.link(), Carrier::http2} {}

  void start(RequestHead head) override {
    omits_body_ = head.method == "HEAD";
    const auto length = head.headers.find("content-length").and_then(parse_number<std::size_t>);
    auto upload = HttpUpload::begin(std::move(head), length, stream_.services(), visit_);
    if (upload) {
      upload_ = *std::move(upload);
    } else {
      on_response(std::move(upload).error());
    }
  }

  void on_data(Bytes data) override {
    if (const auto accepted = upload_->append(data)) {
      stream_.grant(data.size());
    } else {
      on_response(error_response(accepted.error()));
    }
  }

  void on_end() override {
    HttpUpload upload = *std::exchange(upload_, std::nullopt);
    std::move(upload).dispatch(stream_.path_to<HttpReceiver>(*this));
  }

  auto is_mid_request() const -> bool override { return upload_.has_value(); }

  auto bytes_due() const -> std::size_t override { return upload_ ? upload_->bytes_due() : 0; }

  void refuse(const Error& error, int http_status) override { on_response(error_response(http_status, error.message)); }

 private:
  void on_response(HttpResponse response) override {
    upload_.reset();
    keep_within(stream_.services().budget, response);
    visit_.end(response);
    const std::string status = std::to_string(response.status);
    const std::string length = std::to_string(response.body.size());
    std::vector<Http2Stream::Field> fields{
        {":status", status}, {"content-type", response.content_type}, {"content-length", length}};
    for (const auto& [name, value] : response.headers) fields.push_back({name, value});

    if (omits_body_ || response.body.empty()) {
      stream_.send_headers_only(fields);
      return;
    }
    stream_.send_headers(fields);
    stream_.send_data({}, std::move(response.body));
    stream_.end_reply();
  }

  Http2Stream& stream_;
  Visit visit_;
  std::optional<HttpUpload> upload_;
  bool omits_body_ = false;
};

}  // namespace

auto make_http_exchange(Http2Stream& stream) -> std::unique_ptr<Exchange> {
  return std::make_unique<HttpExchange>(stream);
}

}  // namespace portico::transport
