#pragma once

// Every call but inference. Each is written once, from gRPC request to gRPC reply, and REST sends the same fields.

#include <cstddef>
#include <functional>
#include <utility>

#include "protocols/kserve/services.h"
#include "schemas/kserve.pb.h"

namespace portico::kserve {

namespace wire = ::inference;

/// Takes the reply of a call that would hold up an I/O thread. Called once, on any thread.
template <class Reply>
using Answer = std::move_only_function<void(Result<Reply>)>;

template <class Request, class Reply>
using QuickCall = Result<Reply> (*)(Services&, const Request&);

template <class Request, class Reply>
using SlowCall = void (*)(Services&, const Request&, Answer<Reply>);

/// What a request is asked before its `size` bytes are parsed.
using Screen = Result<void> (*)(const Services&, std::size_t size);

/// Requests are parsed on an I/O thread.
inline constexpr std::size_t largest_call = 64UZ << 10;

/// Lets a transport treat both kinds of call alike.
template <class Call>
struct CallTraits;

template <class In, class Out>
struct CallTraits<QuickCall<In, Out>> {
  using Request = In;
  using Reply = Out;

  static void run(QuickCall<In, Out> call, Services& services, const In& request, const auto& answer) {
    answer(call(services, request));
  }
};

template <class In, class Out>
struct CallTraits<SlowCall<In, Out>> {
  using Request = In;
  using Reply = Out;

  static void run(SlowCall<In, Out> call, Services& services, const In& request, Answer<Out> answer) {
    call(services, request, std::move(answer));
  }
};

auto server_metadata(Services& services, const wire::ServerMetadataRequest& request)
    -> Result<wire::ServerMetadataResponse>;
auto model_metadata(Services& services, const wire::ModelMetadataRequest& request)
    -> Result<wire::ModelMetadataResponse>;
auto model_config(Services& services, const wire::ModelConfigRequest& request) -> Result<wire::ModelConfigResponse>;
void model_statistics(Services& services, const wire::ModelStatisticsRequest& request,
                      Answer<wire::ModelStatisticsResponse> answer);

void repository_index(Services& services, const wire::RepositoryIndexRequest& request,
                      Answer<wire::RepositoryIndexResponse> answer);

/// The `Screen` of the next two. It checks the permission, so they must not be called without it.
auto screen_model_change(const Services& services, std::size_t size) -> Result<void>;
void load_model(Services& services, const wire::RepositoryModelLoadRequest& request,
                Answer<wire::RepositoryModelLoadResponse> answer);
void unload_model(Services& services, const wire::RepositoryModelUnloadRequest& request,
                  Answer<wire::RepositoryModelUnloadResponse> answer);

auto region_status(Services& services, const wire::SystemSharedMemoryStatusRequest& request)
    -> Result<wire::SystemSharedMemoryStatusResponse>;
auto register_region(Services& services, const wire::SystemSharedMemoryRegisterRequest& request)
    -> Result<wire::SystemSharedMemoryRegisterResponse>;
auto unregister_region(Services& services, const wire::SystemSharedMemoryUnregisterRequest& request)
    -> Result<wire::SystemSharedMemoryUnregisterResponse>;

auto cuda_region_status(Services& services, const wire::CudaSharedMemoryStatusRequest& request)
    -> Result<wire::CudaSharedMemoryStatusResponse>;
auto register_cuda_region(Services& services, const wire::CudaSharedMemoryRegisterRequest& request)
    -> Result<wire::CudaSharedMemoryRegisterResponse>;
auto unregister_cuda_region(Services& services, const wire::CudaSharedMemoryUnregisterRequest& request)
    -> Result<wire::CudaSharedMemoryUnregisterResponse>;

auto log_settings(Services& services, const wire::LogSettingsRequest& request) -> Result<wire::LogSettingsResponse>;
auto trace_settings(Services& services, const wire::TraceSettingRequest& request) -> Result<wire::TraceSettingResponse>;

}  // namespace portico::kserve
