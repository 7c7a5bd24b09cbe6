#include "protocols/kserve/rest_files.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "base/text.h"
#include "media/image_format.h"
#include "protocols/kserve/inference.h"
#include "tensor/strings.h"
#include "transport/multipart.h"

namespace portico::kserve {
namespace {

auto content_type_of(const transport::HttpRequest& request) -> std::string_view {
  return request.head.headers.find("content-type").value_or("");
}

auto without_bom(Bytes body) -> std::string_view { return absl::StripPrefix(as_text(body), "\xEF\xBB\xBF"); }

auto sole_input(const Signature& signature) -> Result<const TensorSpec*> {
  auto required = signature.inputs | std::views::filter([](const TensorSpec& input) { return !input.optional; });
  if (std::ranges::distance(required) == 1) return &required.front();
  return invalid(
      "a body with no JSON fits only a model with one input, but the inputs are {}; send JSON, or a form "
      "whose parts are named after them",
      quote_all(signature.inputs, &TensorSpec::name));
}

/// A list, with more axes of size 1 if the model's own strings have them.
auto files_as_input(const TensorSpec& spec, std::span<const std::string_view> files) -> NamedTensor {
  const std::size_t rank = spec.type == DType::bytes && spec.shape ? spec.shape->size() : 1;
  Shape shape(std::max(rank, files.size() == 1 ? 0UZ : 1UZ), 1);
  if (!shape.empty()) shape[0] = std::ssize(files);
  return {spec.name, make_string_tensor(std::move(shape), files)};
}

/// A part whose name is no input's goes to the sole input, so `-F file=@cat.jpg` works for any classifier.
auto read_form(std::string_view content_type, std::string_view body, const Signature& signature)
    -> Result<std::vector<NamedTensor>> {
  PORTICO_ASSIGN(const auto parts, transport::parse_multipart_form(content_type, body, most_entries));
  const auto fallback = sole_input(signature);
  struct Files {
    std::string_view part_name;
    std::vector<std::string_view> contents;
  };
  std::map<const TensorSpec*, Files> by_input;
  for (const auto& [name, content] : parts) {
    const auto named = index_of(signature.inputs, name);
    if (!named && !fallback) {
      return invalid("the form has a part {}, but the inputs are {}", quote(name),
                     quote_all(signature.inputs, &TensorSpec::name));
    }
    const TensorSpec* input = named ? &signature.inputs[*named] : *fallback;
    Files& files = by_input.try_emplace(input, name).first->second;
    if (name != files.part_name) {
      return invalid("the form has parts called {} and {}; give all the files of input {} one name",
                     quote(files.part_name), quote(name), quote(input->name));
    }
    files.contents.push_back(content);
  }
  std::vector<NamedTensor> inputs;
  inputs.reserve(by_input.size());
  for (const auto& [spec, files] : by_input) inputs.push_back(files_as_input(*spec, files.contents));
  return inputs;
}

}  // namespace

auto holds_files(const transport::HttpRequest& request) -> bool {
  // Clients label JSON as all sorts of things, and curl labels a picture as a URL-encoded form.
  const std::string_view body = without_bom(request.body.bytes.view);
  if (absl::StripLeadingAsciiWhitespace(body).starts_with('{')) return false;
  const std::string_view type = content_type_of(request);
  return transport::is_multipart_form(type) || absl::StartsWithIgnoreCase(type, "image/") ||
         absl::StartsWithIgnoreCase(type, "text/plain") || looks_like_image(request.body.bytes.view);
}

auto read_files(transport::HttpRequest& request, const Signature& signature) -> Result<std::vector<NamedTensor>> {
  const SharedBytes owned = std::move(request.body.bytes);  // Its lease now stands for the copy made here.
  const std::string_view body = without_bom(owned.view);
  if (!std::in_range<std::uint32_t>(body.size())) return fail(Errc::too_large, "a body of files must be under 4 GiB");
  if (const auto type = content_type_of(request); transport::is_multipart_form(type))
    return read_form(type, body, signature);
  PORTICO_ASSIGN(const TensorSpec* input, sole_input(signature));
  return std::vector{files_as_input(*input, std::array{body})};
}

auto read_bare_tensor(SharedBytes body, const Signature& signature) -> Result<NamedTensor> {
  PORTICO_ASSIGN(const TensorSpec* spec, sole_input(signature));
  if (spec->type == DType::bytes) {
    if (!std::in_range<std::uint32_t>(body.view.size())) return fail(Errc::too_large, "a string must be under 4 GiB");
    return files_as_input(*spec, std::array{as_text(body.view)});
  }

  Shape shape = spec->shape.value_or(Shape{any_size});
  if (std::ranges::count(shape, any_size) > 1 && shape[0] == any_size) shape[0] = 1;
  if (std::ranges::count(shape, any_size) > 1) {
    return invalid("input {} is {}, so its size cannot give its shape; send JSON too", quote(spec->name),
                   describe(*spec));
  }
  if (auto* free = std::ranges::find(shape, any_size); free != shape.end()) {
    *free = 1;
    *free = static_cast<std::int64_t>(body.view.size() / std::max(element_count(shape) * width_of(spec->type), 1UZ));
  }
  auto tensor = Tensor::from_bytes(spec->type, std::move(shape), std::move(body));
  if (!tensor) return Failure{about_input(spec->name, tensor.error())};
  return NamedTensor{spec->name, *std::move(tensor)};
}

}  // namespace portico::kserve
