#include "engines/onnxruntime/cuda.h"

#include <algorithm>
#include <format>
#include <optional>
#include <set>

#include <core/session/onnxruntime_session_options_config_keys.h>
#include <dlfcn.h>

#include "base/text.h"

namespace portico::ort {
namespace {

constexpr std::string_view provider = "CUDAExecutionProvider";
constexpr std::string_view remedy = "--device cpu runs it on the CPU";

auto index_in(std::string_view device) -> std::optional<unsigned> {
  constexpr std::string_view prefix = "cuda:";
  if (device == "cuda") return 0;
  return device.starts_with(prefix) ? parse_number<unsigned>(device.substr(prefix.size())) : std::nullopt;
}

/// Asks the driver, since ONNX Runtime tells of a missing driver and a missing GPU alike as an outdated driver.
auto count_gpus() -> Result<unsigned> {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (!driver) return invalid("NVIDIA's driver, libcuda.so.1, is not installed");
  auto* const start = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
  auto* const count_devices = reinterpret_cast<int (*)(int*)>(dlsym(driver, "cuDeviceGetCount"));
  int count = 0;
  int status = start(0);
  if (status == 0) status = count_devices(&count);
  if (status != 0) return invalid("NVIDIA's driver gives CUDA error {}", status);
  return count;
}

}  // namespace

auto use_cuda(std::string_view device, Ort::SessionOptions& options) -> Result<void> {
  const auto index = index_in(device);
  if (!index) {
    return invalid("ONNX Runtime has no device {}; use cpu, cuda or cuda:N, or --engine openvino for its devices",
                   quote(device));
  }
  if (!std::ranges::contains(Ort::GetAvailableProviders(), provider)) {
    return invalid("device {} needs a build with CUDA, which './dev build --cuda' makes; {}", quote(device), remedy);
  }
  const auto gpus = count_gpus();
  if (!gpus) {
    return invalid("there is no GPU for device {}: {}; {}", quote(device), gpus.error().message, remedy);
  }
  if (*index >= *gpus) {
    return invalid("there is no GPU for device {}: this machine has {}, counted from 0; {}", quote(device), *gpus,
                   remedy);
  }

  Ort::CUDAProviderOptions cuda;
  cuda.Update({
      {"device_id", std::to_string(*index)},
      {"use_tf32", "0"},                        // It would keep 10 bits of FP32's 23.
      {"cudnn_conv_algo_search", "HEURISTIC"},  // The default times every algorithm whenever a shape is new.
  });
  options.AppendExecutionProvider_CUDA_V2(*cuda);
  options.AddConfigEntry(kOrtSessionOptionsRecordEpGraphAssignmentInfo, "1");
  return {};
}

auto check_placement(const Ort::Session& session, std::vector<std::string>& notes) -> Result<void> {
  bool uses_gpu = false;
  std::set<std::string> on_cpu;
  for (const auto& part : session.GetEpGraphAssignmentInfo()) {
    if (part.GetEpName() == provider) {
      uses_gpu = true;
    } else {
      for (const auto& node : part.GetNodes()) on_cpu.insert(node.GetOperatorType());
    }
  }
  if (on_cpu.empty()) return {};
  if (!uses_gpu) {
    return fail(Errc::unsupported, "none of its operators, {}, can run with CUDA; {}", quote_all(on_cpu), remedy);
  }
  notes.push_back(std::format("some operators run on the CPU, not the GPU: {}", quote_all(on_cpu)));
  return {};
}

}  // namespace portico::ort
