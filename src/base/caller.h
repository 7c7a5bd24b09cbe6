#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "base/grant.h"

namespace portico {

/// What ties one request to its line in the access log. Callable from any thread.
class Trail {
 public:
  /// What only a protocol can read from a request. A stream keeps those of its latest message.
  struct Notes {
    std::string model;
    std::string inference_id;
  };

  explicit Trail(std::string_view request_id) : request_id_{request_id} {}

  auto request_id() const -> std::string_view { return request_id_; }
  void note(std::string Notes::* field, std::string_view text);
  auto notes() const -> Notes;

 private:
  std::string request_id_;
  mutable std::mutex mutex_;
  Notes notes_;
};

/// Whoever made a request. It is cheap to copy, and callable from any thread.
class Caller {
 public:
  /// `grant` must outlive the request. There is a trail only if the request is logged or came with an id.
  explicit Caller(const Grant& grant, std::shared_ptr<Trail> trail = {}) : grant_{&grant}, trail_{std::move(trail)} {}

  auto grant() const -> const Grant& { return *grant_; }

  /// The id that came in the request's headers, if any.
  auto request_id() const -> std::string_view { return trail_ ? trail_->request_id() : std::string_view{}; }

  void note_model(std::string_view name) const {
    if (trail_) trail_->note(&Trail::Notes::model, name);
  }

  void note_inference_id(std::string_view id) const {
    if (trail_) trail_->note(&Trail::Notes::inference_id, id);
  }

 private:
  const Grant* grant_;
  std::shared_ptr<Trail> trail_;
};

}  // namespace portico
