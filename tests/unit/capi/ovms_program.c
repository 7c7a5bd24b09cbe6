/* A program as a user of OpenVINO Model Server's C API would write it. Its argument is a config.json. */

#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ovms.h"

#define EXPECT(condition) ((condition) ? (void)0 : fail(#condition))

static void fail(const char* reason) {
  fprintf(stderr, "failed: %s\n", reason);
  exit(EXIT_FAILURE);
}

static void check(OVMS_Status* status) {
  const char* details = NULL;
  if (!status) return;
  OVMS_StatusDetails(status, &details);
  fail(details);
}

static void expect_and_delete(OVMS_InferenceResponse* response, const float expected[4]) {
  uint32_t count = 0, device = 1;
  const char* name;
  OVMS_DataType type;
  const int64_t* shape;
  size_t rank, size;
  const void* data;
  OVMS_BufferType buffer_type;
  check(OVMS_InferenceResponseOutputCount(response, &count));
  check(OVMS_InferenceResponseOutput(response, 0, &name, &type, &shape, &rank, &data, &size, &buffer_type, &device));
  EXPECT(count == 1 && strcmp(name, "y") == 0 && type == OVMS_DATATYPE_FP32);
  EXPECT(rank == 2 && shape[0] == 2 && shape[1] == 2);
  EXPECT(buffer_type == OVMS_BUFFERTYPE_CPU && device == 0);
  EXPECT(size == 4 * sizeof(float) && memcmp(data, expected, size) == 0);
  OVMS_InferenceResponseDelete(response);
}

static const float input[] = {0, 1, 2, 3};
static const float output[] = {1, 2, 3, 4};

static void on_completion(OVMS_InferenceResponse* response, uint32_t flag, void* done) {
  EXPECT(flag == 0);
  expect_and_delete(response, output);
  sem_post(done);
}

int main(int argc, char** argv) {
  uint32_t major = 0, minor = 0;
  check(OVMS_ApiVersion(&major, &minor));
  EXPECT(argc == 2 && major == 1 && minor == 3);

  OVMS_ServerSettings* server_settings;
  OVMS_ModelsSettings* models_settings;
  OVMS_Server* server;
  check(OVMS_ServerSettingsNew(&server_settings));
  check(OVMS_ModelsSettingsNew(&models_settings));
  check(OVMS_ServerNew(&server));
  check(OVMS_ServerSettingsSetLogLevel(server_settings, OVMS_LOG_DEBUG));
  check(OVMS_ModelsSettingsSetConfigPath(models_settings, argv[1]));
  check(OVMS_ServerStartFromConfigurationFile(server, server_settings, models_settings));
  OVMS_ModelsSettingsDelete(models_settings);
  OVMS_ServerSettingsDelete(server_settings);

  const int64_t shape[] = {2, 2};
  OVMS_InferenceRequest* request;
  OVMS_InferenceResponse* response;
  check(OVMS_InferenceRequestNew(&request, server, "plus_1", 1));
  check(OVMS_InferenceRequestAddInput(request, "x", OVMS_DATATYPE_FP32, shape, 2));
  check(OVMS_InferenceRequestInputSetData(request, "x", input, sizeof input, OVMS_BUFFERTYPE_CPU, 0));
  check(OVMS_Inference(server, request, &response));
  expect_and_delete(response, output);

  static sem_t done;
  sem_init(&done, 0, 0);
  check(OVMS_InferenceRequestSetCompletionCallback(request, on_completion, &done));
  check(OVMS_InferenceAsync(server, request));
  sem_wait(&done);
  OVMS_InferenceRequestDelete(request);
  return 0; /* With the server running, as such programs may: it stops at exit. */
}
