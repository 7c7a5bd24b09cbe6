#pragma once

// This folder uses Portico only through portico.h. Within it a failure is thrown, and each public function turns that
// into a status.

#include <cstdint>
#include <exception>
#include <format>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "ovms.h"
#include "portico/portico.h"

namespace portico::ovms_api {

struct Refusal : std::runtime_error {
  Refusal(portico_code kind, const std::string& message) : runtime_error{message}, code{kind} {}

  portico_code code;
};

template <class... Args>
[[noreturn]] void refuse(portico_code code, std::format_string<const Args&...> format, const Args&... arguments) {
  throw Refusal{code, std::vformat(format.get(), std::make_format_args(arguments...))};
}

/// Someone else's text, fit for a message.
auto quote(std::string_view text) -> std::string;

/// Frees the error, if there is one, and throws it.
void check(portico_error* error);

template <class T>
auto required(T* argument, std::string_view name) -> T* {
  if (!argument) refuse(PORTICO_INVALID_ARGUMENT, "the argument '{}' is null", name);
  return argument;
}

/// `what` is plural.
auto item_at(auto& items, std::uint32_t position, std::string_view what) -> auto& {
  if (position < items.size()) return items[position];
  refuse(PORTICO_INVALID_ARGUMENT, "position {} is out of range: {} count from 0, and there are {}", position, what,
         items.size());
}

auto status_of(const std::exception& exception) noexcept -> OVMS_Status*;

/// Runs the body of a public function.
auto guarded(auto body) noexcept -> OVMS_Status* try {
  body();
  return nullptr;
} catch (const std::exception& exception) {
  return status_of(exception);
}

template <auto Free>
struct Freeing {
  void operator()(auto* handle) const { Free(handle); }
};

/// Owns a handle of portico.h.
template <class T, void (*Free)(T*)>
using Owned = std::unique_ptr<T, Freeing<Free>>;

}  // namespace portico::ovms_api

/// The argument itself, unless it is null.
#define OVMS_REQUIRED(argument) ::portico::ovms_api::required(argument, #argument)
