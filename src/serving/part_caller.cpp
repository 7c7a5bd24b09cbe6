#include "serving/part_caller.h"

#include <condition_variable>
#include <mutex>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "serving/catalog.h"
#include "serving/single_response.h"

namespace portico {
namespace {

auto name_by_position(std::vector<NamedTensor>& inputs, const Signature& signature) -> Result<void> {
  if (inputs.size() > signature.inputs.size()) {
    return invalid("it is given {} inputs, but takes only {}", inputs.size(),
                   quote_all(signature.inputs, &TensorSpec::name));
  }
  for (const auto [input, spec] : std::views::zip(inputs, signature.inputs)) input.name = spec.name;
  return {};
}

class PartCaller final : public ModelCaller {
 public:
  explicit PartCaller(Parts parts) : parts_{std::move(parts)} {}

  // A call outlives its request if the worker dies. Were it to hold its part, that would be freed on its own thread.
  ~PartCaller() override {
    std::unique_lock lock{mutex_};
    all_ended_.wait(lock, [this] { return open_calls_ == 0; });
  }

  void submit(const Target& target, Request request, bool /*takes_stream*/, std::unique_ptr<Sink> sink) override {
    const auto part = parts_.find(target.model);
    const Result<void> named = part == parts_.end()
                                   ? no_such_part(target)
                                   : name_by_position(request.inputs, part->second->default_signature());
    if (!named) {
      sink->complete(Failure{about_model(target.model, named.error())});
      return;
    }
    count_calls(1);
    part->second->submit(
        std::move(request),
        single_response([this, &name = part->first, sink = std::move(sink)](Result<Response> answer) {
          sink->complete(std::move(answer)
                             .transform([&](Response&& response) { sink->deliver(std::move(response)); })
                             .transform_error([&](const Error& error) { return about_model(name, error); }));
          count_calls(-1);
        }));
  }

  void check_ready(const Target& target, Done done) override {
    done(parts_.contains(target.model) ? Result<void>{} : no_such_part(target));
  }

  void load(std::string /*model*/, Done done) override { done(fixed()); }
  void unload(std::string /*model*/, Done done) override { done(fixed()); }

 private:
  static auto fixed() -> Failure { return fail(Errc::unsupported, "a model's parts load and unload with it"); }

  auto no_such_part(const Target& target) const -> Failure {
    return fail(Errc::not_found, "there is no part {}; the parts are {}", quote(target.model),
                quote_all(std::views::keys(parts_)));
  }

  void count_calls(int change) {
    const std::scoped_lock lock{mutex_};
    open_calls_ += change;
    if (open_calls_ == 0) all_ended_.notify_all();
  }

  Parts parts_;
  std::mutex mutex_;
  std::condition_variable all_ended_;
  int open_calls_ = 0;
};

}  // namespace

auto make_part_caller(Parts parts) -> std::shared_ptr<ModelCaller> {
  return std::make_shared<PartCaller>(std::move(parts));
}

}  // namespace portico
