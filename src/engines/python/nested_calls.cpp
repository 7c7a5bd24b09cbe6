#include "engines/python/nested_calls.h"

#include <ranges>
#include <utility>

#include "engines/python/details.h"

namespace portico::python {
namespace {

auto no_models() -> Failure { return fail(Errc::unavailable, "no other model can be called from here"); }

}  // namespace

/// Brings responses to the worker's thread. The last waits for the outcome, and an empty one stands in if none is.
class NestedCalls::Relay final : public Sink {
 public:
  Relay(NestedCalls& calls, std::uint64_t id) : calls_{&calls}, mailbox_{calls.mailbox_}, id_{id} {}

  void deliver(Response response) override {
    if (response.last) {
      last_ = std::move(response);
    } else {
      post(std::move(response));
    }
  }

  void complete(Result<void> outcome) override {
    post(std::move(outcome).transform([this] { return std::move(last_); }));
  }

 private:
  void post(Result<Response> outcome) {
    mailbox_->post(
        [calls = calls_, id = id_, outcome = std::move(outcome)] mutable { calls->answer(id, std::move(outcome)); });
  }

  NestedCalls* calls_;  // It lasts for as long as the mailbox is open.
  std::shared_ptr<Mailbox> mailbox_;
  std::uint64_t id_;
  Response last_;
};

NestedCalls::~NestedCalls() {
  for (Entry& entry : std::views::values(calls_)) entry.cancellation.request_stop();
}

void NestedCalls::begin_batch(std::shared_ptr<WorkSource> source, std::span<const Call> batch) {
  may_load_ = !source->is_warm_up();
  source_ = std::move(source);
  for (const Call& call : batch) {
    if (call.request->callers) callers_.push_back(call.request->callers);
  }
}

void NestedCalls::end_batch() {
  occupation_.reset();
  callers_.clear();
  source_.reset();
}

void NestedCalls::abandon_batch() {
  for (Entry& entry : std::views::values(calls_)) {
    if (entry.blocks) entry.cancellation.request_stop();
  }
}

auto NestedCalls::on_record(Incoming record) -> Result<void> {
  if (record.kind == Kind::call) return call(std::move(record));
  if (record.kind == Kind::control) return control(record);

  const auto place = calls_.find(record.id);
  if (place == calls_.end()) return {};
  auto& [cancellation, _, receipts] = place->second;
  if (record.kind == Kind::cancel) {
    cancellation.request_stop();
    receipts.clear();
  } else if (!receipts.empty()) {
    receipts.pop_front();
  }
  return {};
}

auto NestedCalls::call(Incoming record) -> Result<void> {
  const auto [place, is_new] = calls_.try_emplace(record.id);
  if (!is_new) return breach("two calls with one id");
  auto errand = read_errand(record.details);
  if (!record.tensors) errand = Failure{record.tensors.error()};
  if (!options_.models) errand = no_models();
  if (!errand) {
    answer(record.id, Failure{errand.error()});
    return {};
  }
  place->second.blocks = record.has(blocks) && source_;
  Request& request = errand->request;
  request.inputs = *std::move(record.tensors);
  request.cancellation = place->second.cancellation.get_token();
  request.callers = chain_for(place->second.blocks);
  options_.models->submit(errand->target, std::move(request), record.has(takes_stream),
                          std::make_unique<Relay>(*this, record.id));
  return {};
}

auto NestedCalls::chain_for(bool blocks_batch) -> std::shared_ptr<const CallChain> {
  if (!blocks_batch) return std::make_shared<const CallChain>(options_.name);
  if (!occupation_) occupation_ = source_->occupy(callers_);
  return occupation_->chain;
}

auto NestedCalls::control(const Incoming& record) -> Result<void> {
  if (!calls_.try_emplace(record.id).second) return breach("two calls with one id");
  ModelCaller::Done done = [relay = std::make_unique<Relay>(*this, record.id)](Result<void> outcome) {
    relay->complete(std::move(outcome));
  };
  const auto asked = read_control(record.details);
  if (!asked || !options_.models) {
    done(asked ? no_models() : Failure{asked.error()});
  } else if (asked->action == "check_ready") {
    options_.models->check_ready(asked->target, std::move(done));
  } else if (!may_load_) {
    done(fail(Errc::unavailable, "a model cannot load or unload others as it loads or closes; do that for a request"));
  } else if (asked->action == "load") {
    options_.models->load(asked->target.model, std::move(done));
  } else {
    options_.models->unload(asked->target.model, std::move(done));
  }
  return {};
}

void NestedCalls::answer(std::uint64_t id, Result<Response> outcome) {
  const auto place = calls_.find(id);
  if (place == calls_.end()) return;
  Result<void> sent = outcome.and_then([&](const Response& response) {
    const auto flags = static_cast<std::uint8_t>(has_response | (response.last ? ends : 0));
    return side_.send({Kind::answer, flags, id, write_parameters(response.parameters), response.outputs});
  });
  if (sent && !outcome->last) {
    place->second.receipts.push_back(std::move(outcome->receipt));
    return;
  }
  if (!sent) {
    std::ignore = side_.send({Kind::answer, failed | ends, id, write_error(sent.error())});
    place->second.cancellation.request_stop();
  }
  calls_.erase(place);
}

}  // namespace portico::python
