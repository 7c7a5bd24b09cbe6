#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "server/settings.h"
#include "serving/model_version.h"
#include "transport/address.h"

namespace portico {

class Puller;
class Server;

/// One model of a source, for a command that calls it. Going through a socket keeps its answers, and their times, the
/// same as those of `portico serve`.
class LocalModel {
 public:
  /// The model on a server of its own, which listens on a loopback port until this is dropped.
  struct Served {
    std::shared_ptr<Server> server;
    ModelHandle version;
    transport::Address address;
  };

  /// Pulls the source if it is remote. `name` chooses among several models.
  static auto open(std::string_view source, const std::optional<std::string>& name, ServerSettings settings)
      -> Result<LocalModel>;

  auto name() const -> const std::string& { return name_; }
  auto is_pulled() const -> bool { return is_pulled_; }

  /// Loads it from its files as they are now. `amend` has the last word on what they say.
  auto serve(const std::function<Result<void>(ModelSpec&)>& amend = {}) const -> Result<Served>;

 private:
  std::shared_ptr<Puller> puller_;
  ServerSettings settings_;
  std::string name_;
  bool is_pulled_ = false;
};

}  // namespace portico
