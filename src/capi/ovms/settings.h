#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "ovms.h"

struct OVMS_ServerSettings_ {
  struct Listener {
    std::string addresses = "0.0.0.0";
    std::uint32_t port = 0;
  };

  Listener grpc;
  Listener rest;
  std::uint32_t poll_seconds = 1;
  OVMS_LogLevel log_level = OVMS_LOG_INFO;
  std::string log_path;
  std::string cache_dir;
  std::set<std::string_view> without_effect;  ///< The setters that were called.
};

struct OVMS_ModelsSettings_ {
  std::string config_path;
};
