#include "protocols/kserve/grpc_inference.h"

#include <utility>

namespace portico::kserve {
namespace {

using transport::GrpcCall;

struct UnaryReplier {
  GrpcCall call;

  static auto begin_stream() -> bool { return false; }
  void answer(const ModelVersion& model, const ReplyForm& form, const Response& response) const {
    call.reply(encode_grpc(model, form, response));
  }
  void refuse(std::string_view /*id*/, const Error& error) const { call.finish(Failure{error}); }
};

}  // namespace

void add_grpc_inference(transport::Router& router, const SharedServices& services) {
  router.add_grpc(Need::inference, grpc_path("ModelInfer"), [services](transport::Payload message, GrpcCall call) {
    infer(*services, std::move(message), UnaryReplier{std::move(call)});
  });
  router.add_grpc(Need::inference, grpc_path("ModelStreamInfer"),
                  [services](const transport::Headers& metadata, GrpcCall call) {
                    return open_inference_stream(*services, metadata, std::move(call));
                  });
}

}  // namespace portico::kserve
