#include <cstdint>
#include <string>
#include <vector>

#include "backend/signature.h"
#include "capi/server.h"
#include "capi/types.h"

struct portico_spec : portico::TensorSpec {
  explicit portico_spec(const TensorSpec& spec) : TensorSpec{spec} {}
};

struct portico_metadata {
  std::int64_t version;
  std::string engine;
  std::vector<portico_spec> inputs;
  std::vector<portico_spec> outputs;
};

using namespace portico;
using namespace portico::capi;

auto portico_server_metadata(const portico_server* server, const char* model, const char* version,
                             portico_metadata** metadata) -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE_PLACE(metadata);
    PORTICO_REQUIRE(server);
    PORTICO_REQUIRE(model);
    PORTICO_ASSIGN(const ModelHandle found, server->catalog().find(model, version_text(version)));
    const auto& [inputs, outputs, streams] = found->default_signature();
    *metadata = new portico_metadata{
        found->spec.version, found->spec.engine, {inputs.begin(), inputs.end()}, {outputs.begin(), outputs.end()}};
    return {};
  });
}

auto portico_metadata_version(const portico_metadata* metadata) -> int64_t { return metadata ? metadata->version : 0; }

auto portico_metadata_engine(const portico_metadata* metadata) -> const char* {
  return metadata ? metadata->engine.c_str() : "";
}

auto portico_metadata_input_count(const portico_metadata* metadata) -> size_t {
  return metadata ? metadata->inputs.size() : 0;
}

auto portico_metadata_output_count(const portico_metadata* metadata) -> size_t {
  return metadata ? metadata->outputs.size() : 0;
}

auto portico_metadata_input(const portico_metadata* metadata, size_t position, const portico_spec** spec)
    -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE_PLACE(spec);
    PORTICO_REQUIRE(metadata);
    PORTICO_TRY(check_position(position, metadata->inputs.size(), "inputs"));
    *spec = &metadata->inputs[position];
    return {};
  });
}

auto portico_metadata_output(const portico_metadata* metadata, size_t position, const portico_spec** spec)
    -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE_PLACE(spec);
    PORTICO_REQUIRE(metadata);
    PORTICO_TRY(check_position(position, metadata->outputs.size(), "outputs"));
    *spec = &metadata->outputs[position];
    return {};
  });
}

void portico_metadata_free(portico_metadata* metadata) { delete metadata; }

auto portico_spec_name(const portico_spec* spec) -> const char* { return spec ? spec->name.c_str() : ""; }

auto portico_spec_type(const portico_spec* spec) -> portico_type {
  return spec ? public_type(spec->type) : PORTICO_TYPE_NONE;
}

auto portico_spec_is_optional(const portico_spec* spec) -> bool { return spec != nullptr && spec->optional; }

auto portico_spec_takes_pictures(const portico_spec* spec) -> bool {
  return spec != nullptr && spec->also_takes == Encoded::images;
}

auto portico_spec_takes_text(const portico_spec* spec) -> bool {
  return spec != nullptr && spec->also_takes == Encoded::text;
}
auto portico_spec_has_shape(const portico_spec* spec) -> bool { return spec != nullptr && spec->shape.has_value(); }

auto portico_spec_rank(const portico_spec* spec) -> size_t {
  return portico_spec_has_shape(spec) ? spec->shape->size() : 0;
}

auto portico_spec_shape(const portico_spec* spec) -> const int64_t* {
  return portico_spec_has_shape(spec) ? spec->shape->data() : nullptr;
}

auto portico_spec_range(const portico_spec* spec, size_t axis, int64_t* least, int64_t* most) -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE(spec);
    PORTICO_REQUIRE(least);
    PORTICO_REQUIRE(most);
    PORTICO_TRY(check_position(axis, portico_spec_rank(spec), "axes"));
    const SizeRange range = spec->range_of(axis);
    *least = range.least;
    *most = range.most;
    return {};
  });
}

auto portico_spec_label_count(const portico_spec* spec) -> size_t { return spec ? spec->labels.size() : 0; }

auto portico_spec_label(const portico_spec* spec, size_t position) -> const char* {
  return position < portico_spec_label_count(spec) ? spec->labels[position].c_str() : "";
}
