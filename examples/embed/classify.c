/* Classifies a picture inside this process, first with a blocking call and then with an asynchronous one.
 *
 *   classify examples/digits examples/digits/seven.png
 */

#include <portico/portico.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

static void fail(const char* subject, const char* reason) {
  fprintf(stderr, "%s: %s\n", subject, reason);
  exit(EXIT_FAILURE);
}

static void check(portico_error* error) {
  if (error) fail("portico", portico_error_message(error));
}

static char* read_file(const char* path, size_t* size) {
  FILE* file = fopen(path, "rb");
  const long length = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
  char* contents = length > 0 && fseek(file, 0, SEEK_SET) == 0 ? malloc((size_t)length) : NULL;
  *size = (size_t)length;
  if (!contents || fread(contents, 1, *size, file) != *size) fail(path, "it is empty or cannot be read");
  fclose(file);
  return contents;
}

static void print_best_class(const char* how, const portico_response* response, const portico_spec* output) {
  const portico_tensor* tensor;
  check(portico_response_find_output(response, portico_spec_name(output), &tensor));
  if (portico_tensor_type(tensor) != PORTICO_TYPE_FP32) fail(portico_spec_name(output), "expected FP32 scores");

  const float* scores = portico_tensor_data(tensor);
  size_t best = 0;
  for (size_t i = 1; i < portico_tensor_count(tensor); ++i) {
    if (scores[i] > scores[best]) best = i;
  }
  printf("%s: %s (class %zu)\n", how, portico_spec_label(output, best), best);
}

struct answer {
  sem_t has_come;
  portico_response* response;
  portico_error* error;
};

/* Runs on one of the server's threads, so it only hands the answer over. */
static void on_answer(void* user, portico_response* response, portico_error* error) {
  struct answer* answer = user;
  answer->response = response;
  answer->error = error;
  sem_post(&answer->has_come);
}

int main(int argc, char** argv) {
  if (argc != 3) fail("usage", "classify MODEL PICTURE");

  portico_server* server;
  check(portico_server_new(NULL, &server));
  check(portico_server_add_source(server, argv[1]));

  portico_index* index;
  const char* model;
  check(portico_server_index(server, &index));
  check(portico_index_row(index, 0, &model, NULL, NULL, NULL));

  portico_metadata* metadata;
  const portico_spec* input;
  const portico_spec* output;
  check(portico_server_metadata(server, model, NULL, &metadata));
  check(portico_metadata_input(metadata, 0, &input));
  check(portico_metadata_output(metadata, 0, &output));

  /* The file goes in as it is. The server decodes, resizes and scales it as the model's settings say. */
  size_t size;
  char* picture = read_file(argv[2], &size);
  const char* pictures[] = {picture};
  const int64_t shape[] = {1};
  portico_request* request;
  check(portico_request_new(model, NULL, &request));
  check(portico_request_set_strings(request, portico_spec_name(input), shape, 1, pictures, &size, 1));
  free(picture);

  portico_response* response;
  check(portico_infer(server, request, &response));
  print_best_class("blocking", response, output);
  portico_response_free(response);

  struct answer answer;
  sem_init(&answer.has_come, 0, 0);
  check(portico_infer_async(server, request, on_answer, &answer, NULL));
  sem_wait(&answer.has_come);
  check(answer.error);
  print_best_class("asynchronous", answer.response, output);
  portico_response_free(answer.response);

  portico_request_free(request);
  portico_metadata_free(metadata);
  portico_index_free(index);
  check(portico_server_free(server));
  sem_destroy(&answer.has_come);
  return 0;
}
