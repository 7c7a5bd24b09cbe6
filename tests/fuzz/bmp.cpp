#include "fuzzer.h"
#include "pictures.h"

namespace portico::fuzzing {

void try_input(Bytes input) { decode_and_crop(make_bmp_decoder, input); }

}  // namespace portico::fuzzing
