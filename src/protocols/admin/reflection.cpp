#include <algorithm>
#include <utility>
#include <vector>

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>

#include "protocols/admin/admin.h"
#include "schemas/reflection.pb.h"
#include "transport/protobuf_method.h"

namespace portico::admin {
namespace {

using google::protobuf::DescriptorPool;
using google::protobuf::FileDescriptor;
using Question = grpc::reflection::v1::ServerReflectionRequest;
using Answer = grpc::reflection::v1::ServerReflectionResponse;

void say_not_found(std::string_view name, Answer& answer) {
  constexpr int not_found = 5;
  answer.mutable_error_response()->set_error_code(not_found);
  answer.mutable_error_response()->set_error_message("there is no file or symbol " + quote(name));
}

/// The file, and all that it imports.
void describe_file(const FileDescriptor* file, std::string_view asked_for, Answer& answer) {
  if (!file) {
    say_not_found(asked_for, answer);
    return;
  }
  std::vector files{file};
  for (std::size_t next = 0; next < files.size(); ++next) {
    const FileDescriptor& current = *files[next];
    google::protobuf::FileDescriptorProto description;
    current.CopyTo(&description);
    answer.mutable_file_descriptor_response()->add_file_descriptor_proto(description.SerializeAsString());
    for (int index = 0; index < current.dependency_count(); ++index) {
      if (!std::ranges::contains(files, current.dependency(index))) files.push_back(current.dependency(index));
    }
  }
}

auto answer_to(const Question& question, const transport::Router& router) -> Answer {
  const DescriptorPool& pool = *DescriptorPool::generated_pool();
  Answer answer;
  answer.set_valid_host(question.host());
  *answer.mutable_original_request() = question;

  if (question.has_list_services()) {
    for (const std::string& service : router.grpc_services()) {
      if (pool.FindServiceByName(service)) answer.mutable_list_services_response()->add_service()->set_name(service);
    }
  } else if (question.has_file_by_filename()) {
    describe_file(pool.FindFileByName(question.file_by_filename()), question.file_by_filename(), answer);
  } else if (question.has_file_containing_symbol()) {
    const std::string& symbol = question.file_containing_symbol();
    describe_file(pool.FindFileContainingSymbol(symbol), symbol, answer);
  } else if (const std::string& type = question.all_extension_numbers_of_type(); pool.FindMessageTypeByName(type)) {
    answer.mutable_all_extension_numbers_response()->set_base_type_name(type);  // None of our messages is extended.
  } else {
    say_not_found(type.empty() ? question.file_containing_extension().containing_type() : type, answer);
  }
  return answer;
}

class Reflection final : public transport::GrpcReader {
 public:
  Reflection(transport::GrpcCall call, const transport::Router& router) : call_{std::move(call)}, router_{router} {}

  void on_message(transport::Payload message) override {
    if (const auto question = transport::parse_message<Question>(message)) {
      call_.send(call_.frame(transport::serialize_message(answer_to(*question, router_))));
    } else {
      call_.finish(Failure{question.error()});
    }
  }

  void on_end() override { call_.finish({}); }
  void on_drain() override { call_.finish(transport::server_stopping()); }

 private:
  transport::GrpcCall call_;
  const transport::Router& router_;
};

}  // namespace

void add_grpc_reflection(transport::Router& router) {
  for (const char* path : {"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
                           "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"}) {
    router.add_grpc(Need::inference, path, [&](const transport::Headers&, transport::GrpcCall call) {
      return std::make_unique<Reflection>(std::move(call), router);
    });
  }
}

}  // namespace portico::admin
