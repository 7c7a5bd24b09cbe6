#include "serving/text_loader.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "serving/length_groups.h"
#include "serving/scheduler.h"
#include "serving/text_stage.h"
#include "serving/token_network.h"

namespace portico {
namespace {

/// In tokens.
struct RunCosts {
  std::size_t fixed;          ///< What starting a run costs, mostly to read the weights.
  std::size_t largest_batch;  ///< More gain nothing, and keep other requests waiting.
};

constexpr RunCosts on_cpu{.fixed = 12, .largest_batch = 1024};
constexpr RunCosts on_accelerator{.fixed = 1024, .largest_batch = 16'384};

auto limits_for_tokens(const TensorService& model, const TokenNetwork& tokens) -> BatchLimits {
  const RunCosts costs = model.is_on_cpu ? on_cpu : on_accelerator;
  BatchLimits limits{.rows = model.queue.batch.rows,
                     .bytes = costs.largest_batch * sizeof(Token),
                     .padding = tokens.ignores_padding ? costs.fixed * sizeof(Token) : 0};
  if (tokens.fixed_width) {  // Every text then costs the same, whatever its neighbours.
    limits.rows = std::min(limits.rows, static_cast<std::int64_t>(costs.largest_batch) / *tokens.fixed_width);
    limits.padding = limits.bytes;
  }
  return limits;
}

auto check_adds_nothing(const Tokenizer& tokenizer, const TextSettings& settings) -> Result<void> {
  PORTICO_ASSIGN(const auto ids, tokenizer.encode(std::array<std::string_view, 2>{"", "a"}));
  if (ids.front().empty()) return {};
  return invalid("the tokenizer {} adds special tokens; convert it without them, and list them in 'template'",
                 quote(settings.tokenizer.native()));
}

}  // namespace

auto serve_text(const TextSettings& settings, const TensorService& model, const LoadTokenizer& load_tokenizer,
                const ServingResources& resources) -> Result<TextService> {
  auto tokens = make_token_network(model.runner, model.shown, settings);
  if (!tokens) return invalid("it cannot take text: {}", tokens.error().message);
  PORTICO_ASSIGN(auto tokenizer, load_tokenizer(settings.tokenizer, resources.queues.concurrency));
  PORTICO_TRY(check_adds_nothing(*tokenizer, settings));
  const auto encoder = std::make_shared<const TextEncoder>(std::move(tokenizer), settings);

  QueuePolicy queue = model.queue;
  queue.batch = limits_for_tokens(model, *tokens);
  QueueResources for_replicas = resources.queues;
  for_replicas.concurrency = model.replicas;
  const auto grouper =
      make_length_grouper(std::make_shared<Scheduler>(std::make_shared<Runner>(std::move(tokens->network)),
                                                      SchedulePolicy{queue}, for_replicas),
                          queue.batch, model.replicas, resources.budget);

  TextService service{.strings = make_text_stage(TextForm::strings, encoder, grouper, queue.order, resources),
                      .token_ids = make_text_stage(TextForm::token_ids, encoder, grouper, queue.order, resources)};
  if (queue.batch.rows > 1 && !tokens->ignores_padding) {
    service.notes.push_back("only texts of equal length share a batch, since " +
                            tokens->ignores_padding.error().message);
  }
  return service;
}

}  // namespace portico
