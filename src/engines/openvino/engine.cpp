#include "engines/openvino/engine.h"

#include <algorithm>
#include <atomic>
#include <format>
#include <mutex>
#include <optional>
#include <ranges>
#include <utility>

#include <openvino/runtime/core.hpp>

#include "base/text.h"
#include "engines/openvino/cache/compile_cache.h"
#include "engines/openvino/chosen_signature.h"
#include "engines/openvino/compile.h"
#include "engines/openvino/edits.h"
#include "engines/openvino/errors.h"
#include "engines/openvino/facts.h"
#include "engines/openvino/free_sizes.h"
#include "engines/openvino/narrowing.h"
#include "engines/openvino/ports.h"
#include "engines/openvino/program.h"
#include "engines/openvino/request_replica.h"
#include "engines/openvino/shape_cache.h"

namespace portico {
namespace {

using ModelPointer = std::shared_ptr<ov::Model>;

// Compiled shapes only save time beside a general model. Without one, each miss makes a request wait.
constexpr std::size_t shapes_beside_general = 4;
constexpr std::size_t shapes_without_general = 8;

auto check_ranks(const Signature& signature) -> Result<void> {
  const auto free = std::ranges::find_if(signature.inputs, [](const TensorSpec& input) { return !input.shape; });
  if (free == signature.inputs.end()) return {};
  return fail(Errc::unsupported, "OpenVINO needs the rank of input {}; give it a shape in the model's settings",
              quote(free->name));
}

/// Whether inputs that suit the signature may still have sizes that some operator cannot take.
auto sizes_may_clash(const ov::Model& model, const Signature& signature, const GraphFacts& facts) -> bool {
  const bool only_rows_vary = facts.independent_rows && signature.inputs.size() == 1 &&
                              std::ranges::count(*signature.inputs[0].shape, any_size) == 1;
  return model.is_dynamic() && !only_rows_vary;
}

/// What it takes to compile one model, at any sizes.
struct Target {
  ov::Core core;
  LoadOptions options;
  vino::PortNames names;
  std::optional<vino::CompileCache> cache;

  auto without_cache() const -> Target { return {core, options, names}; }

  /// Compiles nothing yet. Where a failed run may spoil the compiled model, each replica gets one of its own.
  auto replicas_of(const ModelPointer& model, Signature signature, bool may_spoil) const -> vino::MakeReplica {
    const bool isolated = may_spoil && vino::runs_on_cpu(options);
    LoadOptions for_program = options;
    if (isolated) for_program.concurrency = 1;
    return [program = cache ? cache->program_for(core, model, for_program)
                            : std::make_shared<vino::Program>(vino::compiling(core, model, for_program)),
            signature = std::make_shared<const Signature>(std::move(signature)),
            is_taken = std::make_shared<std::atomic_flag>(), isolated] -> Result<std::unique_ptr<Replica>> {
      try {
        return vino::make_replica(isolated && is_taken->test_and_set() ? program->twin() : program, signature);
      } catch (const std::exception& error) {
        return fail(Errc::internal, "OpenVINO cannot compile the model: {}", vino::reason_of(error));
      }
    };
  }
};

struct Loaded {
  Signature signature;
  GraphFacts facts;
  std::vector<std::string> notes;
  vino::MakeReplica make_replica;
  bool may_spoil = false;
};

// NOLINTNEXTLINE(misc-multiple-inheritance): the second base is only an interface.
class OpenVinoNetwork final : public Network {
 public:
  OpenVinoNetwork(Loaded loaded, vino::OtherSignatures others)
      : loaded_{std::move(loaded)}, others_{std::move(others)} {}

  auto signature() const -> const Signature& override { return loaded_.signature; }
  auto facts() const -> const GraphFacts& override { return loaded_.facts; }
  auto notes() const -> std::vector<std::string> override { return loaded_.notes; }
  auto make_replica() -> Result<std::unique_ptr<Replica>> override { return loaded_.make_replica(); }

  auto other_signatures() const -> std::vector<OtherSignature> override {
    std::vector<OtherSignature> all;
    all.reserve(others_.size());
    for (const auto& [name, repeats] : others_) all.push_back({name, repeats});
    return all;
  }

 private:
  Loaded loaded_;
  vino::OtherSignatures others_;
};

/// Compiles now, so that a fault shows at load, and hands that first replica to the first who asks.
auto compile_ahead(vino::MakeReplica make) -> Result<vino::MakeReplica> {
  struct First {
    std::unique_ptr<Replica> replica;
    std::atomic_flag is_taken;
  };
  const auto first = std::make_shared<First>();
  auto replica = make();
  if (!replica && replica.error().code == Errc::internal) replica.error().code = Errc::invalid_argument;
  PORTICO_ASSIGN(first->replica, std::move(replica));
  return [first, make = std::move(make)] -> Result<std::unique_ptr<Replica>> {
    if (first->is_taken.test_and_set()) return make();
    return std::move(first->replica);
  };
}

/// Which sizes the operators' rules will have accepted before a request runs.
enum class Checked { nothing, input_sizes, all_sizes };

auto load_as_it_is(const Target& target, const ModelPointer& model, Checked checked) -> Result<Loaded> {
  Loaded loaded;
  PORTICO_ASSIGN(loaded.signature, vino::signature_of(*model, target.names));
  PORTICO_TRY(check_ranks(loaded.signature));
  loaded.facts = vino::examine(*model, loaded.signature);
  // A predictable cost means that the inputs' shapes settle every other shape.
  if (checked == Checked::input_sizes && loaded.facts.predictable_cost) checked = Checked::all_sizes;
  loaded.may_spoil = checked != Checked::all_sizes && sizes_may_clash(*model, loaded.signature, loaded.facts);
  loaded.facts.predictable_cost &= vino::runs_on_cpu(target.options) && checked == Checked::nothing;
  PORTICO_ASSIGN(loaded.make_replica, compile_ahead(target.replicas_of(model, loaded.signature, loaded.may_spoil)));
  return loaded;
}

auto specialise(const Target& target, const ov::Model& model, const Signature& signature,
                const vino::InputShapes& shapes) -> Result<vino::MakeReplica> {
  vino::PartialShapes sizes;
  for (const Shape& shape : shapes) sizes.emplace_back(ov::Shape(shape.begin(), shape.end()));
  auto copy = vino::reshaped(model, sizes);
  if (copy) return target.replicas_of(*copy, signature, (*copy)->is_dynamic());

  std::string asked;
  for (const auto& [name, shape] : std::views::zip(target.names.inputs, shapes)) {
    asked += std::format("{}input {} of shape {}", asked.empty() ? "" : " with ", quote(name), describe(shape));
  }
  return invalid("the model cannot take {}: {}", asked, copy.error().message);
}

/// For a model that compiles only once it knows the sizes.
auto load_at_own_sizes(const Target& target, const ov::Model& model, const vino::PartialShapes& sizes, const Error& why)
    -> Result<Loaded> {
  PORTICO_ASSIGN(Loaded loaded, load_as_it_is(target, model.clone(), Checked::input_sizes));
  for (const auto& [input, shape] : std::views::zip(loaded.signature.inputs, sizes)) vino::set_shape(input, shape);
  for (TensorSpec& output : loaded.signature.outputs) {
    if (output.shape) std::ranges::fill(*output.shape, any_size);
  }
  return Loaded{
      .signature = std::move(loaded.signature),
      .facts = {.independent_rows = invalid("it is compiled anew for each size")},
      .notes = {"a request with new sizes waits for the model to compile, since its sizes cannot be left free: " +
                why.message}};
}

/// The CPU plugin checks little at run time, and a model that was made for other sizes may then read past its data. So
/// each request's shapes first go through the operators' own rules.
auto load_with_free_sizes(const Target& target, const ModelPointer& model, const vino::Edited& edited)
    -> Result<Loaded> {
  PORTICO_TRY(vino::signature_of(*model, target.names).and_then(check_ranks));
  const vino::PartialShapes sizes = vino::pin_rigid_axes(*model, edited.automatic);
  // If fixed inputs fix every tensor at the model's own sizes, they do at others.
  const Checked checked = model->is_dynamic() ? Checked::input_sizes : Checked::all_sizes;
  auto loaded = vino::reshaped(*model, sizes).and_then([&](const auto& general) {
    return load_as_it_is(target, general, checked);
  });
  if (!loaded && edited.has_automatic_sizes) loaded = load_at_own_sizes(target, *model, sizes, loaded.error());
  if (!loaded) return loaded;
  for (const auto& [input, own] : std::views::zip(loaded->signature.inputs, vino::input_shapes(*model))) {
    input.file_shape = vino::shape_of(own);
  }

  std::size_t capacity = loaded->make_replica ? shapes_beside_general : shapes_without_general;
  if (!edited.has_automatic_sizes || loaded->may_spoil) capacity = 0;
  // Clients choose these shapes, so they would fill the disk's cache.
  loaded->make_replica = vino::cache_shapes(
      {.general = std::move(loaded->make_replica),
       .specialise = [target = target.without_cache(), model, signature = loaded->signature](
                         const vino::InputShapes& shapes) { return specialise(target, *model, signature, shapes); },
       .capacity = capacity,
       .most_waiting = std::max(target.options.concurrency, 2U) - 1});
  return loaded;
}

auto load_edited(const Target& target, const ModelPointer& model, const vino::Edited& edited) -> Result<Loaded> {
  bool needs_checks = edited.has_automatic_sizes || edited.has_freed_inner_axis;
  if (!needs_checks && edited.has_freed_batch_axis) {
    PORTICO_ASSIGN(const Signature signature, vino::signature_of(*model, target.names));
    PORTICO_TRY(check_ranks(signature));
    needs_checks = !vino::examine(*model, signature).independent_rows;
  }
  return needs_checks ? load_with_free_sizes(target, model, edited) : load_as_it_is(target, model, Checked::nothing);
}

class OpenVinoEngine final : public Engine {
 public:
  explicit OpenVinoEngine(const std::optional<std::filesystem::path>& compile_cache) : cache_{compile_cache} {}

  auto name() const -> std::string_view override { return "openvino"; }
  auto reads(Format format) const -> bool override {
    using enum Format;
    return std::ranges::contains(std::array{onnx, openvino_ir, paddle, saved_model, frozen_graph, tflite}, format);
  }

  auto load(const ModelFile& file, const LoadOptions& options) -> Result<std::unique_ptr<Network>> override try {
    PORTICO_ASSIGN(vino::ChosenSignature chosen, vino::choose_signature(file, options.signature));
    Target target{.core = shared_core(), .options = options, .cache = cache_};
    PORTICO_ASSIGN(target.options.device, vino::find_device(target.core, options.device));
    const ModelPointer model = target.core.read_model(chosen.path);

    target.names =
        options.edits.library_names ? vino::any_names_of(*model) : vino::names_of(*model, std::move(chosen.aliases));
    PORTICO_TRY(chosen.check_outputs(target.names.outputs));
    auto notes = vino::rename(target.names, options.edits);
    notes.append_range(vino::drop_foreign_properties(target.options));
    PORTICO_ASSIGN(const vino::Edited edited, vino::edit(model, target.names, options.edits));
    PORTICO_TRY(vino::check_narrowing(*model, file.path));

    PORTICO_ASSIGN(Loaded loaded, load_edited(target, model, edited));
    loaded.notes.append_range(notes);
    return std::make_unique<OpenVinoNetwork>(std::move(loaded), std::move(chosen.others));
  } catch (const std::exception& error) {
    return invalid("OpenVINO cannot load this {} model: {}{}", name_of(file.format), vino::reason_of(error),
                   file.format == Format::onnx ? " (--engine onnxruntime reads more of ONNX)" : "");
  }

 private:
  auto shared_core() -> ov::Core {
    const std::scoped_lock lock{mutex_};
    // Mapped weights would change under a running model when someone copies a new file over the old.
    if (!core_) core_.emplace().set_property(ov::enable_mmap(false));
    return *core_;
  }

  std::optional<vino::CompileCache> cache_;
  std::mutex mutex_;
  std::optional<ov::Core> core_;
};

}  // namespace

auto make_openvino_engine(const std::optional<std::filesystem::path>& compile_cache) -> std::unique_ptr<Engine> {
  return std::make_unique<OpenVinoEngine>(compile_cache);
}

}  // namespace portico
