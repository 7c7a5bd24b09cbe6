#include "capi/ovms/settings.h"

#include <utility>

#include "capi/ovms/status.h"

using namespace portico::ovms_api;

namespace {

auto pass_over(OVMS_ServerSettings* settings, std::string_view setter) -> OVMS_Status* {
  return guarded([&] { OVMS_REQUIRED(settings)->without_effect.insert(setter); });
}

auto pass_over(OVMS_ServerSettings* settings, std::string_view setter, const char* text) -> OVMS_Status* {
  return text ? pass_over(settings, setter) : guarded([&] { OVMS_REQUIRED(text); });
}

}  // namespace

auto OVMS_ServerSettingsNew(OVMS_ServerSettings** settings) -> OVMS_Status* {
  return guarded([&] {
    OVMS_REQUIRED(settings);
    *settings = new OVMS_ServerSettings;
  });
}

void OVMS_ServerSettingsDelete(OVMS_ServerSettings* settings) { delete settings; }

auto OVMS_ServerSettingsSetGrpcPort(OVMS_ServerSettings* settings, uint32_t port) -> OVMS_Status* {
  return guarded([&] { OVMS_REQUIRED(settings)->grpc.port = port; });
}

auto OVMS_ServerSettingsSetRestPort(OVMS_ServerSettings* settings, uint32_t port) -> OVMS_Status* {
  return guarded([&] { OVMS_REQUIRED(settings)->rest.port = port; });
}

auto OVMS_ServerSettingsSetGrpcBindAddress(OVMS_ServerSettings* settings, const char* addresses) -> OVMS_Status* {
  return guarded([&] { OVMS_REQUIRED(settings)->grpc.addresses = OVMS_REQUIRED(addresses); });
}

auto OVMS_ServerSettingsSetRestBindAddress(OVMS_ServerSettings* settings, const char* addresses) -> OVMS_Status* {
  return guarded([&] { OVMS_REQUIRED(settings)->rest.addresses = OVMS_REQUIRED(addresses); });
}

auto OVMS_ServerSettingsSetFileSystemPollWaitSeconds(OVMS_ServerSettings* settings, uint32_t seconds) -> OVMS_Status* {
  return guarded([&] { OVMS_REQUIRED(settings)->poll_seconds = seconds; });
}

auto OVMS_ServerSettingsSetLogPath(OVMS_ServerSettings* settings, const char* path) -> OVMS_Status* {
  return guarded([&] { OVMS_REQUIRED(settings)->log_path = OVMS_REQUIRED(path); });
}

auto OVMS_ServerSettingsSetLogLevel(OVMS_ServerSettings* settings, OVMS_LogLevel level) -> OVMS_Status* {
  return guarded([settings, number = std::to_underlying(level)] {
    if (number > OVMS_LOG_ERROR)
      refuse(PORTICO_INVALID_ARGUMENT, "{} is no log level; use an OVMS_LOG_ constant", number);
    OVMS_REQUIRED(settings)->log_level = static_cast<OVMS_LogLevel>(number);
  });
}

auto OVMS_ServerSettingsSetGrpcWorkers(OVMS_ServerSettings* settings, uint32_t /*count*/) -> OVMS_Status* {
  return pass_over(settings, __func__);
}

auto OVMS_ServerSettingsSetRestWorkers(OVMS_ServerSettings* settings, uint32_t /*count*/) -> OVMS_Status* {
  return pass_over(settings, __func__);
}

auto OVMS_ServerSettingsSetGrpcMaxThreads(OVMS_ServerSettings* settings, uint32_t /*count*/) -> OVMS_Status* {
  return pass_over(settings, __func__);
}

auto OVMS_ServerSettingsSetGrpcMemoryQuota(OVMS_ServerSettings* settings, size_t /*bytes*/) -> OVMS_Status* {
  return pass_over(settings, __func__);
}

auto OVMS_ServerSettingsSetCustomNodeResourcesCleanerIntervalSeconds(OVMS_ServerSettings* settings,
                                                                     uint32_t /*seconds*/) -> OVMS_Status* {
  return pass_over(settings, __func__);
}

auto OVMS_ServerSettingsSetGrpcChannelArguments(OVMS_ServerSettings* settings, const char* arguments) -> OVMS_Status* {
  return pass_over(settings, __func__, arguments);
}

auto OVMS_ServerSettingsSetCpuExtensionPath(OVMS_ServerSettings* settings, const char* path) -> OVMS_Status* {
  return pass_over(settings, __func__, path);
}

auto OVMS_ServerSettingsSetCacheDir(OVMS_ServerSettings* settings, const char* path) -> OVMS_Status* {
  return guarded([&] { OVMS_REQUIRED(settings)->cache_dir = OVMS_REQUIRED(path); });
}

auto OVMS_ServerSettingsSetAllowedLocalMediaPath(OVMS_ServerSettings* settings, const char* path) -> OVMS_Status* {
  return pass_over(settings, __func__, path);
}

auto OVMS_ServerSettingsSetAllowedMediaDomains(OVMS_ServerSettings* settings, const char* domains) -> OVMS_Status* {
  return pass_over(settings, __func__, domains);
}

auto OVMS_ServerSettingsSetSequenceCleanerPollWaitMinutes(OVMS_ServerSettings* /*settings*/, uint32_t /*minutes*/)
    -> OVMS_Status* {
  return guarded([] { refuse(PORTICO_UNSUPPORTED, "stateful models are not offered; leave out this setting"); });
}

auto OVMS_ModelsSettingsNew(OVMS_ModelsSettings** settings) -> OVMS_Status* {
  return guarded([&] {
    OVMS_REQUIRED(settings);
    *settings = new OVMS_ModelsSettings;
  });
}

auto OVMS_ModelsSettingsSetConfigPath(OVMS_ModelsSettings* settings, const char* path) -> OVMS_Status* {
  return guarded([&] { OVMS_REQUIRED(settings)->config_path = OVMS_REQUIRED(path); });
}

void OVMS_ModelsSettingsDelete(OVMS_ModelsSettings* settings) { delete settings; }
