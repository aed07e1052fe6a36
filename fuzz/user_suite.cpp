// The entry points of a program that passproof_add_fuzzer makes. It is installed, and compiled with the pass.

#include <passproof/passproof.h>
#include <string>
#include <vector>

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  passproof::detail::start_fuzzing(PASSPROOF_FUZZ_TARGET, *argc, *argv);
  // By default libFuzzer stays with inputs of a few bytes for long, which make graphs of one operator. A flag
  // of the user's comes later, and so wins.
  static std::string length_control = "-len_control=0";
  static std::string longest_input = "-max_len=512";
  static std::vector<char*> words(*argv, *argv + *argc + 1);
  words.insert(words.begin() + 1, {length_control.data(), longest_input.data()});
  *argc += 2;
  *argv = words.data();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  passproof::detail::fuzz(data, size);
  return 0;
}
