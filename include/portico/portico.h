/* Portico inside your own process, in plain C99. Link with -lportico.
 *
 * Errors   A function that can fail returns a `portico_error*`, which is null on success and otherwise yours to free.
 *          After a failure, a handle that it would have given is null. A null argument is an error unless its
 *          function allows it. Functions that only read a handle give 0 or "" for a null one.
 * Owners   Whatever has a `_free` function is yours, and may outlive the server that it came from. Those functions
 *          accept null. A `const` pointer that you are given lives as long as the handle that it was read from.
 *          Arguments are copied, except for tensors' data and output buffers.
 * Threads  Any number of threads may use a server at once, and any other handle through a `const` pointer. A call
 *          that changes or frees such a handle needs it to itself.
 * Waiting  Functions marked "Waits" could deadlock inside a callback, so there they fail with PORTICO_WRONG_STATE.
 * Growth   Later releases add functions, settings and enumerators, and change none. Expect values not listed here.
 *          Each _MAX_ENUM only makes room for them.
 */

#ifndef PORTICO_PORTICO_H
#define PORTICO_PORTICO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

typedef struct portico_error portico_error;
typedef struct portico_settings portico_settings;
typedef struct portico_server portico_server;
typedef struct portico_index portico_index;
typedef struct portico_metadata portico_metadata;
typedef struct portico_spec portico_spec;
typedef struct portico_request portico_request;
typedef struct portico_call portico_call;
typedef struct portico_response portico_response;
typedef struct portico_tensor portico_tensor;

/* The release of the library in use, such as "1.2.0". */
const char* portico_version(void);

/* ---- Errors ---- */

typedef enum portico_code {
  PORTICO_OK = 0,                /* The code of a null error. */
  PORTICO_INVALID_ARGUMENT = 1,  /* Mend the argument, the request or the model's files. */
  PORTICO_NOT_FOUND = 2,         /* Name something that exists. */
  PORTICO_PERMISSION_DENIED = 3, /* Ask the operator. */
  PORTICO_TOO_LARGE = 4,         /* Send less, or raise the limit. */
  PORTICO_UNSUPPORTED = 5,       /* Valid, but not offered. */
  PORTICO_UNAVAILABLE = 6,       /* Try again later: a queue is full, or the model is loading or has failed to. */
  PORTICO_DEADLINE_EXCEEDED = 7, /* Allow more time. */
  PORTICO_CANCELLED = 8,         /* By `portico_call_cancel`, or by stopping the server. */
  PORTICO_INTERNAL = 9,          /* Report it. */
  PORTICO_WRONG_STATE = 10,      /* The server has been stopped, or this call may not be made inside a callback. */
  PORTICO_BUFFER_TOO_SMALL = 11, /* See `portico_error_output` and `portico_error_needed_size`. */
  PORTICO_OUT_OF_MEMORY = 12,
  PORTICO_CODE_MAX_ENUM = 0x7fffffff
} portico_code;

portico_code portico_error_code(const portico_error* error);

/* For people: the cause and the remedy, in UTF-8. Its wording may change. */
const char* portico_error_message(const portico_error* error);

/* With PORTICO_BUFFER_TOO_SMALL, the name of one output whose buffer is too small, and the bytes that it needs. */
const char* portico_error_output(const portico_error* error);
size_t portico_error_needed_size(const portico_error* error);

void portico_error_free(portico_error* error);

/* ---- The log ---- */

typedef enum portico_log_level {
  PORTICO_LOG_INFO = 20,
  PORTICO_LOG_WARNING = 30,
  PORTICO_LOG_ERROR = 40,
  PORTICO_LOG_MAX_ENUM = 0x7fffffff
} portico_log_level;

/* Runs on any thread, but never on two at once. `line` has no line break, and lives until it returns. */
typedef void (*portico_log_callback)(void* user, portico_log_level level, const char* line);

/* Nothing is logged without one. It serves every server in the process, and null removes it. Once this returns, the
 * previous callback is no longer running on any other thread. */
void portico_set_log_callback(portico_log_callback callback, void* user);

/* ---- Settings ----
 *
 * Names and defaults are those of the flags of `portico serve`.
 *
 * Text     engine, device, image, labels, compile-cache (which is off unless it is set)
 * Counts   threads, max-queue, max-pixels
 * Bytes    max-request-size, max-buffered-size
 * Seconds  poll-interval, read-timeout
 * 0 or 1   allow-admin, allow-reload (only that part of allow-admin), allow-client-shm
 */

portico_error* portico_settings_new(portico_settings** settings);
portico_error* portico_settings_set_text(portico_settings* settings, const char* name, const char* value);
portico_error* portico_settings_set_number(portico_settings* settings, const char* name, double value);
void portico_settings_free(portico_settings* settings);

/* ---- Servers ----
 *
 * Each has its own models, threads and limits. Wherever a `version` is asked for, it is a number such as "3" or an
 * alias, and null or "" means the model's default.
 */

/* Starts a server with no model and no listener. `settings` may be null. Waits. */
portico_error* portico_server_new(const portico_settings* settings, portico_server** server);

/* Loads the models of `source`, and from then on follows its files. As for `portico serve`, it is [NAME=]PATH: a model
 * file, a model's folder, a folder of models or a config.json. A relative path is made absolute at once.
 * A source that cannot be listed, or that has a name in use, is not added. If a model fails to load, that error is
 * returned, but the source stays and its other models serve. Waits. */
portico_error* portico_server_add_source(portico_server* server, const char* source);

/* Also answers HTTP and gRPC clients. Port 0 picks a free one. `bound_port` may be null. Waits. */
portico_error* portico_server_listen(portico_server* server, const char* host, uint16_t port, uint16_t* bound_port);

typedef enum portico_protocol {
  PORTICO_PROTOCOL_ALL = 0,
  PORTICO_PROTOCOL_HTTP = 1,
  PORTICO_PROTOCOL_GRPC = 2,
  PORTICO_PROTOCOL_MAX_ENUM = 0x7fffffff
} portico_protocol;

/* As `portico_server_listen`, but the port refuses clients of any other protocol. Waits. */
portico_error* portico_server_listen_for(portico_server* server, portico_protocol protocol, const char* host,
                                         uint16_t port, uint16_t* bound_port);

/* Reads the files of one of the sources' models now, and loads what is new, has changed or failed before. A version
 * keeps serving until its replacement does. Waits. */
portico_error* portico_server_load(portico_server* server, const char* model);

/* Takes a model out of service until it is loaded again. Requests that were accepted still finish. Waits. */
portico_error* portico_server_unload(portico_server* server, const char* model);

/* Lists the sources again, and does as `portico_server_load` for every model that has not been unloaded. Waits. */
portico_error* portico_server_reload(portico_server* server);

/* True from when a model can first answer until the server is stopped. */
bool portico_server_is_ready(const portico_server* server);

/* Counts and times for each model's versions, as Prometheus text. Free it with `portico_text_free`. */
portico_error* portico_server_metrics(const portico_server* server, char** text);
void portico_text_free(char* text);

/* Refuses new requests, gives accepted ones `seconds` to finish, which may be INFINITY, and cancels those that have
 * not begun by then. When it returns, every callback has returned and every listener is closed. State, metadata and
 * metrics can still be read. It may be called again. Waits. */
portico_error* portico_server_stop(portico_server* server, double seconds);

/* Stops the server as with 0 seconds, and frees it. Only its callbacks may still be using it. It fails, and does
 * nothing, only inside a callback. Waits. */
portico_error* portico_server_free(portico_server* server);

/* ---- The state of models ---- */

typedef enum portico_state {
  PORTICO_STATE_NONE = 0, /* No model is in it. */
  PORTICO_STATE_LOADING = 1,
  PORTICO_STATE_SERVING = 2,
  PORTICO_STATE_UNLOADING = 3, /* Out of service, but requests still hold it. */
  PORTICO_STATE_UNLOADED = 4,
  PORTICO_STATE_FAILED = 5,
  PORTICO_STATE_MAX_ENUM = 0x7fffffff
} portico_state;

portico_error* portico_server_state(const portico_server* server, const char* model, const char* version,
                                    portico_state* state);

/* A snapshot with a row for each version of each model, by name and then by number. */
portico_error* portico_server_index(const portico_server* server, portico_index** index);
size_t portico_index_count(const portico_index* index);

/* Any of the last four arguments may be null. `version` is -1 for a model that has none. `problem` is "" or says why
 * it failed or, if it is serving, why its changed files are not in use. */
portico_error* portico_index_row(const portico_index* index, size_t position, const char** model, int64_t* version,
                                 portico_state* state, const char** problem);
void portico_index_free(portico_index* index);

/* ---- Metadata ---- */

/* Data is row-major, in the machine's byte order. */
typedef enum portico_type {
  PORTICO_TYPE_NONE = 0, /* That of a null handle. */
  PORTICO_TYPE_BOOL = 1, /* A byte that is 0 or 1. */
  PORTICO_TYPE_UINT8 = 2,
  PORTICO_TYPE_UINT16 = 3,
  PORTICO_TYPE_UINT32 = 4,
  PORTICO_TYPE_UINT64 = 5,
  PORTICO_TYPE_INT8 = 6,
  PORTICO_TYPE_INT16 = 7,
  PORTICO_TYPE_INT32 = 8,
  PORTICO_TYPE_INT64 = 9,
  PORTICO_TYPE_FP16 = 10,
  PORTICO_TYPE_BF16 = 11,
  PORTICO_TYPE_FP32 = 12,
  PORTICO_TYPE_FP64 = 13,
  PORTICO_TYPE_BYTES = 14, /* Strings or encoded pictures: each is a 4-byte little-endian length, then its bytes. */
  PORTICO_TYPE_MAX_ENUM = 0x7fffffff
} portico_type;

/* Such as "FP32", and "" for a value that is no type. */
const char* portico_type_name(portico_type type);

/* The bytes in one element. 0 for PORTICO_TYPE_BYTES, and for a value that is no type. */
size_t portico_type_size(portico_type type);

/* A snapshot of a version that is serving. It does not keep the model loaded. */
portico_error* portico_server_metadata(const portico_server* server, const char* model, const char* version,
                                       portico_metadata** metadata);
int64_t portico_metadata_version(const portico_metadata* metadata);
const char* portico_metadata_engine(const portico_metadata* metadata);
size_t portico_metadata_input_count(const portico_metadata* metadata);
size_t portico_metadata_output_count(const portico_metadata* metadata);
portico_error* portico_metadata_input(const portico_metadata* metadata, size_t position, const portico_spec** spec);
portico_error* portico_metadata_output(const portico_metadata* metadata, size_t position, const portico_spec** spec);
void portico_metadata_free(portico_metadata* metadata);

/* What a model declares about one input or output. */
const char* portico_spec_name(const portico_spec* spec);
portico_type portico_spec_type(const portico_spec* spec);
bool portico_spec_is_optional(const portico_spec* spec);

/* Whether a numeric input also takes PORTICO_TYPE_BYTES of shape [N], as encoded pictures or as text. */
bool portico_spec_takes_pictures(const portico_spec* spec);
bool portico_spec_takes_text(const portico_spec* spec);

/* False if it may have any number of dimensions. Its rank then reads as 0. */
bool portico_spec_has_shape(const portico_spec* spec);
size_t portico_spec_rank(const portico_spec* spec);

/* -1 stands for a size that may vary. */
const int64_t* portico_spec_shape(const portico_spec* spec);

/* The sizes that one dimension may have, both included. With no limit they are 0 and INT64_MAX. */
portico_error* portico_spec_range(const portico_spec* spec, size_t axis, int64_t* least, int64_t* most);

/* The names of an output's classes. One that has no name, or is past the count, gives "". */
size_t portico_spec_label_count(const portico_spec* spec);
const char* portico_spec_label(const portico_spec* spec, size_t position);

/* ---- Requests ----
 *
 * A request describes a call, and belongs to no server. It may be sent any number of times, and changed or freed as
 * soon as `portico_infer_async` returns. The data and buffers that it points to are borrowed by each call: from when
 * it is sent until `portico_infer` returns or the callback begins, leave them alive and untouched.
 * Setting an input, a buffer or a parameter replaces any of that name. A setter that fails changes nothing.
 */

portico_error* portico_request_new(const char* model, const char* version, portico_request** request);

/* `data` is borrowed, and read when the request is sent. It is copied only if it is misaligned for its type. `size` is
 * in bytes and must fit the shape exactly. `shape` may be null if `rank` is 0, and `data` if `size` is. */
portico_error* portico_request_set_input(portico_request* request, const char* name, portico_type type,
                                         const int64_t* shape, size_t rank, const void* data, size_t size);

/* Makes a PORTICO_TYPE_BYTES input from a copy of `count` strings or encoded pictures, which must fill the shape.
 * If `sizes` is null, each ends at its NUL. */
portico_error* portico_request_set_strings(portico_request* request, const char* name, const int64_t* shape,
                                           size_t rank, const char* const* elements, const size_t* sizes, size_t count);

/* Once any output is selected, only those are computed, in the order selected. Otherwise all are. */
portico_error* portico_request_select_output(portico_request* request, const char* name);

/* Has an output put in `buffer`: directly where the engine can, and otherwise by a copy. That output is returned even
 * if only others are selected. The buffer must not overlap an input or another buffer, and after a failed call its
 * contents mean nothing. A null `buffer` with a `capacity` of 0 removes it. */
portico_error* portico_request_set_output_buffer(portico_request* request, const char* name, void* buffer,
                                                 size_t capacity);

/* For models that take parameters. Others ignore them. */
portico_error* portico_request_set_bool_parameter(portico_request* request, const char* name, bool value);
portico_error* portico_request_set_int_parameter(portico_request* request, const char* name, int64_t value);
portico_error* portico_request_set_double_parameter(portico_request* request, const char* name, double value);
portico_error* portico_request_set_text_parameter(portico_request* request, const char* name, const char* value);

/* Among waiting requests 1 goes first, then 2, and so on. 0, the default, leaves it to the model, or else goes last. */
portico_error* portico_request_set_priority(portico_request* request, uint64_t priority);

/* A call that has not begun to run this long after it was sent fails with PORTICO_DEADLINE_EXCEEDED. The default is
 * INFINITY. */
portico_error* portico_request_set_timeout(portico_request* request, double seconds);

/* Makes it as it was when new. */
portico_error* portico_request_clear(portico_request* request);
void portico_request_free(portico_request* request);

/* ---- Inference ----
 *
 * A call holds the version that it began with until it ends, whatever is unloaded, reloaded or stopped meanwhile.
 */

/* A tiny model runs on the calling thread, and others on the server's. Waits. */
portico_error* portico_infer(portico_server* server, const portico_request* request, portico_response** response);

/* Exactly one of `response` and `error` is null, and the other is yours to free, now or later. It runs on one of the
 * server's threads, perhaps beside other callbacks and before `portico_infer_async` has returned, but never inside a
 * call of yours. It takes that thread from the models, so keep it short. It may send requests, and must not throw. */
typedef void (*portico_infer_callback)(void* user, portico_response* response, portico_error* error);

/* Never waits. Either it refuses the request with an error and never calls back, or it returns null and calls back
 * exactly once. `call` may be null; otherwise it is set before the callback can run. */
portico_error* portico_infer_async(portico_server* server, const portico_request* request,
                                   portico_infer_callback callback, void* user, portico_call** call);

/* If the call has not begun to run, it never will, and its callback gets PORTICO_CANCELLED no later than its turn would
 * have come. Otherwise this does nothing. It never waits, and any number of threads may call it at once. */
void portico_call_cancel(portico_call* call);

/* At any time. It does not cancel. */
void portico_call_free(portico_call* call);

/* ---- Responses ---- */

/* The version that answered. */
int64_t portico_response_version(const portico_response* response);
size_t portico_response_output_count(const portico_response* response);
portico_error* portico_response_output(const portico_response* response, size_t position,
                                       const portico_tensor** tensor);
portico_error* portico_response_find_output(const portico_response* response, const char* name,
                                            const portico_tensor** tensor);
void portico_response_free(portico_response* response);

const char* portico_tensor_name(const portico_tensor* tensor);
portico_type portico_tensor_type(const portico_tensor* tensor);
size_t portico_tensor_rank(const portico_tensor* tensor);
const int64_t* portico_tensor_shape(const portico_tensor* tensor);

/* Your own buffer if you gave one. Otherwise it is aligned for its type, and may be null if the size is 0. */
const void* portico_tensor_data(const portico_tensor* tensor);

/* In bytes, and in elements. */
size_t portico_tensor_size(const portico_tensor* tensor);
size_t portico_tensor_count(const portico_tensor* tensor);

/* One element of a PORTICO_TYPE_BYTES tensor, within its data. No NUL follows it. */
portico_error* portico_tensor_string(const portico_tensor* tensor, size_t position, const char** element, size_t* size);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
