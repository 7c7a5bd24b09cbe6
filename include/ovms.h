/* For programs written against the C API of OpenVINO Model Server, version 1.3. Link with -lovms_shared.
 * New programs are better served by portico/portico.h, on which this is built.
 *
 * A function that returns a status gives null on success; any other is yours to delete. A null argument is an error
 * unless its function allows it. Functions that return nothing accept null.
 * Any number of threads may use the server at once. Any other object may be read or sent by many threads, but a call
 * that changes or deletes it needs it to itself.
 */

#ifndef PORTICO_OVMS_H
#define PORTICO_OVMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

#define OVMS_API_VERSION_MAJOR 1
#define OVMS_API_VERSION_MINOR 3

typedef struct OVMS_Status_ OVMS_Status;
typedef struct OVMS_ServerSettings_ OVMS_ServerSettings;
typedef struct OVMS_ModelsSettings_ OVMS_ModelsSettings;
typedef struct OVMS_Server_ OVMS_Server;
typedef struct OVMS_Metadata_ OVMS_Metadata;
typedef struct OVMS_ServableMetadata_ OVMS_ServableMetadata;
typedef struct OVMS_InferenceRequest_ OVMS_InferenceRequest;
typedef struct OVMS_InferenceResponse_ OVMS_InferenceResponse;

/* I4, U4, U1, those from CUSTOM to BIN, and END are refused. */
typedef enum OVMS_DataType_enum {
  OVMS_DATATYPE_BF16 = 0,
  OVMS_DATATYPE_FP64 = 1,
  OVMS_DATATYPE_FP32 = 2,
  OVMS_DATATYPE_FP16 = 3,
  OVMS_DATATYPE_I64 = 4,
  OVMS_DATATYPE_I32 = 5,
  OVMS_DATATYPE_I16 = 6,
  OVMS_DATATYPE_I8 = 7,
  OVMS_DATATYPE_I4 = 8,
  OVMS_DATATYPE_U64 = 9,
  OVMS_DATATYPE_U32 = 10,
  OVMS_DATATYPE_U16 = 11,
  OVMS_DATATYPE_U8 = 12,
  OVMS_DATATYPE_U4 = 13,
  OVMS_DATATYPE_U1 = 14,
  OVMS_DATATYPE_BOOL = 15,
  OVMS_DATATYPE_CUSTOM = 16,
  OVMS_DATATYPE_UNDEFINED = 17,
  OVMS_DATATYPE_DYNAMIC = 18,
  OVMS_DATATYPE_MIXED = 19,
  OVMS_DATATYPE_Q78 = 20,
  OVMS_DATATYPE_BIN = 21,
  OVMS_DATATYPE_STRING = 22, /* An array of libstdc++'s std::string, so of no use from C. */
  OVMS_DATATYPE_END = 23
} OVMS_DataType;

/* All but the first are refused. */
typedef enum OVMS_BufferType_enum {
  OVMS_BUFFERTYPE_CPU = 0,
  OVMS_BUFFERTYPE_CPU_PINNED = 1,
  OVMS_BUFFERTYPE_GPU = 2,
  OVMS_BUFFERTYPE_OPENCL = 3,
  OVMS_BUFFERTYPE_VASURFACE_Y = 4,
  OVMS_BUFFERTYPE_VASURFACE_UV = 5,
  OVMS_BUFFERTYPE_HDDL = 6
} OVMS_BufferType;

typedef enum OVMS_ServableState_enum {
  OVMS_STATE_BEGIN = 0,
  OVMS_STATE_LOADING = 1,
  OVMS_STATE_AVAILABLE = 2,
  OVMS_STATE_UNLOADING = 3,
  OVMS_STATE_RETIRED = 4,
  OVMS_STATE_LOADING_FAILED = 5
} OVMS_ServableState;

typedef enum OVMS_LogLevel_enum {
  OVMS_LOG_TRACE = 0,
  OVMS_LOG_DEBUG = 1,
  OVMS_LOG_INFO = 2,
  OVMS_LOG_WARNING = 3,
  OVMS_LOG_ERROR = 4
} OVMS_LogLevel;

OVMS_Status* OVMS_ApiVersion(uint32_t* major, uint32_t* minor);

/* ---- Statuses. A code is a `portico_code`, and the details live as long as the status. ---- */

OVMS_Status* OVMS_StatusCode(OVMS_Status* status, uint32_t* code);
OVMS_Status* OVMS_StatusDetails(OVMS_Status* status, const char** details);
void OVMS_StatusDelete(OVMS_Status* status);

/* ---- Settings. They are yours, and may be deleted once the server has started. ---- */

OVMS_Status* OVMS_ServerSettingsNew(OVMS_ServerSettings** settings);
void OVMS_ServerSettingsDelete(OVMS_ServerSettings* settings);

/* A port of 0, the default, is not opened. Addresses are separated by commas, and default to 0.0.0.0. */
OVMS_Status* OVMS_ServerSettingsSetGrpcPort(OVMS_ServerSettings* settings, uint32_t port);
OVMS_Status* OVMS_ServerSettingsSetRestPort(OVMS_ServerSettings* settings, uint32_t port);
OVMS_Status* OVMS_ServerSettingsSetGrpcBindAddress(OVMS_ServerSettings* settings, const char* addresses);
OVMS_Status* OVMS_ServerSettingsSetRestBindAddress(OVMS_ServerSettings* settings, const char* addresses);

/* 1 by default; 0 for never. */
OVMS_Status* OVMS_ServerSettingsSetFileSystemPollWaitSeconds(OVMS_ServerSettings* settings, uint32_t seconds);

/* The log goes to standard error, and also to the end of the file if there is one. */
OVMS_Status* OVMS_ServerSettingsSetLogLevel(OVMS_ServerSettings* settings, OVMS_LogLevel level);
OVMS_Status* OVMS_ServerSettingsSetLogPath(OVMS_ServerSettings* settings, const char* path);

/* These are accepted, and logged at start as having no effect. */
OVMS_Status* OVMS_ServerSettingsSetGrpcWorkers(OVMS_ServerSettings* settings, uint32_t count);
OVMS_Status* OVMS_ServerSettingsSetRestWorkers(OVMS_ServerSettings* settings, uint32_t count);
OVMS_Status* OVMS_ServerSettingsSetGrpcMaxThreads(OVMS_ServerSettings* settings, uint32_t count);
OVMS_Status* OVMS_ServerSettingsSetGrpcMemoryQuota(OVMS_ServerSettings* settings, size_t bytes);
OVMS_Status* OVMS_ServerSettingsSetGrpcChannelArguments(OVMS_ServerSettings* settings, const char* arguments);
OVMS_Status* OVMS_ServerSettingsSetCustomNodeResourcesCleanerIntervalSeconds(OVMS_ServerSettings* settings,
                                                                             uint32_t seconds);
OVMS_Status* OVMS_ServerSettingsSetCpuExtensionPath(OVMS_ServerSettings* settings, const char* path);
OVMS_Status* OVMS_ServerSettingsSetCacheDir(OVMS_ServerSettings* settings, const char* path);
OVMS_Status* OVMS_ServerSettingsSetAllowedLocalMediaPath(OVMS_ServerSettings* settings, const char* path);
OVMS_Status* OVMS_ServerSettingsSetAllowedMediaDomains(OVMS_ServerSettings* settings, const char* domains);

/* Always fails. */
OVMS_Status* OVMS_ServerSettingsSetSequenceCleanerPollWaitMinutes(OVMS_ServerSettings* settings, uint32_t minutes);

OVMS_Status* OVMS_ModelsSettingsNew(OVMS_ModelsSettings** settings);
OVMS_Status* OVMS_ModelsSettingsSetConfigPath(OVMS_ModelsSettings* settings, const char* path);
void OVMS_ModelsSettingsDelete(OVMS_ModelsSettings* settings);

/* ---- The server. A process has one, which every OVMS_ServerNew gives. ---- */

OVMS_Status* OVMS_ServerNew(OVMS_Server** server);

/* Returns once the models have been tried. One that cannot be loaded is logged, and does not fail the start. */
OVMS_Status* OVMS_ServerStartFromConfigurationFile(OVMS_Server* server, OVMS_ServerSettings* server_settings,
                                                   OVMS_ModelsSettings* models_settings);

/* Both are true between a start and the next deletion. */
OVMS_Status* OVMS_ServerLive(OVMS_Server* server, bool* live);
OVMS_Status* OVMS_ServerReady(OVMS_Server* server, bool* ready);

/* Fails unless `display` is null. */
OVMS_Status* OVMS_ServerSetGlobalVADisplay(OVMS_Server* server, void* display);

/* Stops it for all who hold it, once accepted requests have finished or had 30 seconds. It may then be started again.
 * This also happens at exit. Inside an asynchronous call's callback it only logs an error. */
void OVMS_ServerDelete(OVMS_Server* server);

/* A JSON object with the fields "name", "version" and "ov_version". Text read from it is yours, for OVMS_StringFree. */
OVMS_Status* OVMS_ServerMetadata(OVMS_Server* server, OVMS_Metadata** metadata);
OVMS_Status* OVMS_SerializeMetadataToString(OVMS_Metadata* metadata, const char** json, size_t* size);
OVMS_Status* OVMS_MetadataFieldByPointer(OVMS_Metadata* metadata, const char* pointer, const char** value,
                                         size_t* size);
OVMS_Status* OVMS_ServerMetadataDelete(OVMS_Metadata* metadata);
void OVMS_StringFree(const char* text);

/* ---- Models. A version of 0 means the default. ---- */

OVMS_Status* OVMS_GetServableState(OVMS_Server* server, const char* name, int64_t version, OVMS_ServableState* state);

/* A snapshot that is yours, and owns the names and sizes read from it. Tensors are in the order of their names.
 * A dimension's least and greatest sizes are both -1 if it may have any. */
OVMS_Status* OVMS_GetServableMetadata(OVMS_Server* server, const char* name, int64_t version,
                                      OVMS_ServableMetadata** metadata);
OVMS_Status* OVMS_ServableMetadataInputCount(OVMS_ServableMetadata* metadata, uint32_t* count);
OVMS_Status* OVMS_ServableMetadataOutputCount(OVMS_ServableMetadata* metadata, uint32_t* count);
OVMS_Status* OVMS_ServableMetadataInput(OVMS_ServableMetadata* metadata, uint32_t position, const char** name,
                                        OVMS_DataType* type, size_t* rank, int64_t** least, int64_t** most);
OVMS_Status* OVMS_ServableMetadataOutput(OVMS_ServableMetadata* metadata, uint32_t position, const char** name,
                                         OVMS_DataType* type, size_t* rank, int64_t** least, int64_t** most);
void OVMS_ServableMetadataDelete(OVMS_ServableMetadata* metadata);

/* Always fails. */
OVMS_Status* OVMS_ServableMetadataInfo(OVMS_ServableMetadata* metadata, const void** info);

/* ---- Requests ----
 *
 * A request is yours, and may be sent again. Names, shapes and parameters are copied. Data is borrowed: leave it alive
 * and untouched until the call has ended. To bind other data, first remove what is bound. Sizes are in bytes.
 */

OVMS_Status* OVMS_InferenceRequestNew(OVMS_InferenceRequest** request, OVMS_Server* server, const char* name,
                                      int64_t version);
void OVMS_InferenceRequestDelete(OVMS_InferenceRequest* request);

/* `shape` may be null if `rank` is 0. */
OVMS_Status* OVMS_InferenceRequestAddInput(OVMS_InferenceRequest* request, const char* name, OVMS_DataType type,
                                           const int64_t* shape, size_t rank);
OVMS_Status* OVMS_InferenceRequestInputSetData(OVMS_InferenceRequest* request, const char* name, const void* data,
                                               size_t size, OVMS_BufferType buffer_type, uint32_t device);
OVMS_Status* OVMS_InferenceRequestInputRemoveData(OVMS_InferenceRequest* request, const char* name);
OVMS_Status* OVMS_InferenceRequestRemoveInput(OVMS_InferenceRequest* request, const char* name);

/* An output that is added is written to its data, in spite of the `const`. The others are still returned. */
OVMS_Status* OVMS_InferenceRequestAddOutput(OVMS_InferenceRequest* request, const char* name, OVMS_DataType type,
                                            const int64_t* shape, size_t rank);
OVMS_Status* OVMS_InferenceRequestOutputSetData(OVMS_InferenceRequest* request, const char* name, const void* data,
                                                size_t size, OVMS_BufferType buffer_type, uint32_t device);
OVMS_Status* OVMS_InferenceRequestOutputRemoveData(OVMS_InferenceRequest* request, const char* name);
OVMS_Status* OVMS_InferenceRequestRemoveOutput(OVMS_InferenceRequest* request, const char* name);

/* No model is given them. */
OVMS_Status* OVMS_InferenceRequestAddParameter(OVMS_InferenceRequest* request, const char* name, OVMS_DataType type,
                                               const void* data, size_t size);
OVMS_Status* OVMS_InferenceRequestRemoveParameter(OVMS_InferenceRequest* request, const char* name);

/* ---- Inference ---- */

/* `flag` is 0 with a response, which is yours, or 1 with none. */
typedef void (*OVMS_InferenceRequestCompletionCallback_t)(OVMS_InferenceResponse* response, uint32_t flag, void* user);

/* A null `callback` removes it. */
OVMS_Status* OVMS_InferenceRequestSetCompletionCallback(OVMS_InferenceRequest* request,
                                                        OVMS_InferenceRequestCompletionCallback_t callback, void* user);

/* If the request has a callback, that is called too, on this thread and with the same response: delete it only once.
 * Fails inside an asynchronous call's callback. */
OVMS_Status* OVMS_Inference(OVMS_Server* server, OVMS_InferenceRequest* request, OVMS_InferenceResponse** response);

/* Never waits. Either it returns a status, or the request's callback is called once, on one of the server's threads.
 * The reason for a failure there is logged. */
OVMS_Status* OVMS_InferenceAsync(OVMS_Server* server, OVMS_InferenceRequest* request);

/* ---- Responses. Each is yours, and owns what is read from it. Outputs are in the order of their names. ---- */

OVMS_Status* OVMS_InferenceResponseOutputCount(OVMS_InferenceResponse* response, uint32_t* count);
OVMS_Status* OVMS_InferenceResponseOutput(OVMS_InferenceResponse* response, uint32_t position, const char** name,
                                          OVMS_DataType* type, const int64_t** shape, size_t* rank, const void** data,
                                          size_t* size, OVMS_BufferType* buffer_type, uint32_t* device);

/* There are none. */
OVMS_Status* OVMS_InferenceResponseParameterCount(OVMS_InferenceResponse* response, uint32_t* count);
OVMS_Status* OVMS_InferenceResponseParameter(OVMS_InferenceResponse* response, uint32_t position, OVMS_DataType* type,
                                             const void** data);
void OVMS_InferenceResponseDelete(OVMS_InferenceResponse* response);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
