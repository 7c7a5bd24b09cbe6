#pragma once

// Every call but inference. Each is written once, from gRPC request to gRPC reply, and REST sends the same fields.

#include <cstddef>
#include <functional>
#include <utility>

#include "protocols/kserve/services.h"
#include "schemas/kserve.pb.h"

namespace portico::kserve {

namespace wire = ::inference;

/// The server, as one call's caller may see it.
struct Context {
  Context(Services& services, const Caller& caller)
      : catalog{services.catalog_for(caller)},
        control{services.control_for(caller)},
        regions{services.regions_for(caller)},
        permissions{services.permissions},
        workers{services.workers} {}

  CatalogView catalog;
  ControlView control;
  Regions& regions;
  const Permissions& permissions;
  Executor& workers;
};

/// Takes the reply of a call that would hold up an I/O thread. Called once, on any thread.
template <class Reply>
using Answer = std::move_only_function<void(Result<Reply>)>;

template <class Request, class Reply>
using QuickCall = Result<Reply> (*)(const Context&, const Request&);

template <class Request, class Reply>
using SlowCall = void (*)(const Context&, const Request&, Answer<Reply>);

/// What a request is asked before its `size` bytes are parsed.
using Screen = Result<void> (*)(const Context&, std::size_t size);

/// Requests are parsed on an I/O thread.
inline constexpr std::size_t largest_call = 64UZ << 10;

/// Lets a transport treat both kinds of call alike.
template <class Call>
struct CallTraits;

template <class In, class Out>
struct CallTraits<QuickCall<In, Out>> {
  using Request = In;
  using Reply = Out;

  static void run(QuickCall<In, Out> call, const Context& context, const In& request, const auto& answer) {
    answer(call(context, request));
  }
};

template <class In, class Out>
struct CallTraits<SlowCall<In, Out>> {
  using Request = In;
  using Reply = Out;

  static void run(SlowCall<In, Out> call, const Context& context, const In& request, Answer<Out> answer) {
    call(context, request, std::move(answer));
  }
};

auto server_metadata(const Context& context, const wire::ServerMetadataRequest& request)
    -> Result<wire::ServerMetadataResponse>;
auto model_metadata(const Context& context, const wire::ModelMetadataRequest& request)
    -> Result<wire::ModelMetadataResponse>;
auto model_config(const Context& context, const wire::ModelConfigRequest& request) -> Result<wire::ModelConfigResponse>;
void model_statistics(const Context& context, const wire::ModelStatisticsRequest& request,
                      Answer<wire::ModelStatisticsResponse> answer);

void repository_index(const Context& context, const wire::RepositoryIndexRequest& request,
                      Answer<wire::RepositoryIndexResponse> answer);

/// The `Screen` of the next two. It checks the permission, so they must not be called without it.
auto screen_model_change(const Context& context, std::size_t size) -> Result<void>;
void load_model(const Context& context, const wire::RepositoryModelLoadRequest& request,
                Answer<wire::RepositoryModelLoadResponse> answer);
void unload_model(const Context& context, const wire::RepositoryModelUnloadRequest& request,
                  Answer<wire::RepositoryModelUnloadResponse> answer);

auto region_status(const Context& context, const wire::SystemSharedMemoryStatusRequest& request)
    -> Result<wire::SystemSharedMemoryStatusResponse>;
auto register_region(const Context& context, const wire::SystemSharedMemoryRegisterRequest& request)
    -> Result<wire::SystemSharedMemoryRegisterResponse>;
auto unregister_region(const Context& context, const wire::SystemSharedMemoryUnregisterRequest& request)
    -> Result<wire::SystemSharedMemoryUnregisterResponse>;

auto cuda_region_status(const Context& context, const wire::CudaSharedMemoryStatusRequest& request)
    -> Result<wire::CudaSharedMemoryStatusResponse>;
auto register_cuda_region(const Context& context, const wire::CudaSharedMemoryRegisterRequest& request)
    -> Result<wire::CudaSharedMemoryRegisterResponse>;
auto unregister_cuda_region(const Context& context, const wire::CudaSharedMemoryUnregisterRequest& request)
    -> Result<wire::CudaSharedMemoryUnregisterResponse>;

auto log_settings(const Context& context, const wire::LogSettingsRequest& request) -> Result<wire::LogSettingsResponse>;
auto trace_settings(const Context& context, const wire::TraceSettingRequest& request)
    -> Result<wire::TraceSettingResponse>;

}  // namespace portico::kserve
