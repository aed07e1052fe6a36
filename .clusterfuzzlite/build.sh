#!/usr/bin/env bash
# Builds the libFuzzer targets into $OUT, with the compiler, sanitizer and engine that ClusterFuzzLite chooses.
set -euo pipefail

source=$SRC/passproof
build=$WORK/passproof

# The distribution's protobuf and fmt use libstdc++, so this must too. That rules out MemorySanitizer.
export CXXFLAGS=${CXXFLAGS//-stdlib=libc++/}

# The machine that runs the targets has none of those libraries, so they go beside them. Unlike the newer
# RUNPATH, an RPATH also holds for the libraries' own dependencies.
# shellcheck disable=SC2016
cmake -S "$source" -B "$build" -G Ninja -DCMAKE_BUILD_TYPE=None -DPASSPROOF_PROGRAM=OFF \
  -DPASSPROOF_FUZZ_ENGINE="$LIB_FUZZING_ENGINE" -DCMAKE_EXE_LINKER_FLAGS=-Wl,--disable-new-dtags \
  -DCMAKE_BUILD_WITH_INSTALL_RPATH=ON -DCMAKE_INSTALL_RPATH='$ORIGIN/lib'
cmake --build "$build" --target fuzz-targets -j "$(nproc)"

mkdir -p "$OUT/lib"
ldd "$build/bin/fuzz-prover" | awk '$1 ~ /^lib(z3|protobuf|fmt|gmp|mpf|z\.|zip|bz2|crypto)/ { print $3 }' | xargs cp -t "$OUT/lib"

for program in "$build"/bin/fuzz-*; do
  name=${program##*/}
  cp "$program" "$OUT/"
  # Some targets read files, which bytes rarely happen to be. The others read a short stream of choices.
  case $name in
    fuzz-text-parser) seeds=("$source"/corpus/faults/*.ppg) longest=4096 ;;
    fuzz-onnx-importer | fuzz-verifier) seeds=("$source"/corpus/small/*.onnx) longest=4096 ;;
    fuzz-pt2-importer) seeds=("$source"/corpus/seeds/*) longest=16384 ;;
    fuzz-certificate)
      example=$source/corpus/examples/conv-batchnorm seeds=("$build/certified") longest=16384
      printf '%s\f' "$(<"$example/before.ppg")" "$(<"$example/after.ppg")" "$(<"$example/certificate-1.txt")" >"${seeds[0]}"
      ;;
    *) seeds=() longest=256 ;;
  esac
  printf '[libfuzzer]\nmax_len = %d\n' "$longest" >"$OUT/$name.options"
  ((${#seeds[@]} == 0)) || zip -qj "$OUT/${name}_seed_corpus.zip" "${seeds[@]}"
done
