"""Other people's builds: against the installed package, through FetchContent, and in a CI service."""

import os
import re
import shutil
import subprocess

import pytest


def run(*words, status=0, **options):
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert (done.returncode == 0) == (status == 0), done.stdout
    return done.stdout


def build(project, *options):
    run("cmake", "-S", project, "-B", project / "build", "-G", "Ninja", *options)
    run("cmake", "--build", project / "build", "-j", str(os.cpu_count()))
    return project / "build"


@pytest.fixture(scope="module")
def examples(root, tmp_path_factory):
    """Built against the package, which has been moved since it was installed."""
    folder = tmp_path_factory.mktemp("examples")
    run("cmake", "--install", root / "build", "--prefix", folder / "first")
    prefix = (folder / "first").rename(folder / "prefix")
    shutil.copytree(prefix / "share/passproof/examples", folder / "project")
    return build(folder / "project", f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_CXX_COMPILER=clang++-19")


@pytest.fixture
def corpus(examples):
    shutil.rmtree(examples.parent / "corpus", ignore_errors=True)
    return examples.parent / "corpus/FuseTransposes"


def test_the_examples_hold(examples, corpus):
    assert "100% tests passed" in run("ctest", "--test-dir", examples)
    assert not corpus.exists()


@pytest.mark.parametrize("folder", ["examples", "0.2.0/examples"])
def test_the_released_examples_still_build_and_hold(root, examples, tmp_path, folder):
    project = shutil.copytree(root / "corpus/released" / folder, tmp_path / "project")
    prefix = examples.parents[1] / "prefix"
    built = build(project, f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_CXX_COMPILER=clang++-19")
    assert "100% tests passed" in run("ctest", "--test-dir", built)


def test_the_wrong_fusion_is_shrunk_saved_and_replayed(examples, corpus):
    assert "operators to 2" in run(examples / "wrong_test", status=1)
    [case] = corpus.iterdir()
    saved = "--gtest_filter=*Saved*"
    assert case.name in run(examples / "wrong_test", saved, status=1)
    assert "changed 1 of 1 graphs" in run(examples / "passes_test", saved)


def test_a_wrong_backend_breaks_its_property(examples):
    assert "breaks B1" in run(examples / "wrong_backend_test", "--gtest_filter=*Generated*", status=1)


def test_the_fuzzer_tells_the_wrong_fusion_from_its_fix(examples, corpus, tmp_path):
    assert "Done 500 runs" in run(examples / "fuzzer", "-seed=1", "-runs=500", cwd=tmp_path)
    assert "REFUTED" in run(examples / "wrong_fuzzer", "-seed=1", "-runs=2000", status=1, cwd=tmp_path)
    assert len(list(corpus.iterdir())) == 1


def test_the_debian_package_has_the_program_and_the_library(root, tmp_path):
    run("cpack", "--config", root / "build/CPackConfig.cmake", "-B", tmp_path)
    [package] = tmp_path.glob("*.deb")
    assert "libz3-4" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, tmp_path / "files")
    assert "proved" in run(tmp_path / "files/usr/bin/passproof", "check", "--cases", "1", cwd=tmp_path)
    assert (tmp_path / "files/usr/lib/passproof/cmake/passproofConfig.cmake").exists()


@pytest.mark.slow
def test_the_manuals_suite_builds_through_fetch_content(root, tmp_path):
    manual = (root / "docs/cpp.md").read_text()
    suite, single = re.findall(r"```cpp\n(.*?)```", manual, re.S)
    (tmp_path / "passes_test.cpp").write_text(f"{suite}TEST(Manual, SingleGraph) {{\n{single}}}\n")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(user CXX)
        include(FetchContent)
        FetchContent_Declare(passproof GIT_REPOSITORY "{root.as_uri()}"
                             GIT_TAG {run("git", "-C", root, "rev-parse", "HEAD")})
        FetchContent_MakeAvailable(passproof)
        find_package(GTest REQUIRED)
        {re.search(r"```cmake(.*?)```", manual, re.S)[1]}""")
    # Without optimization it builds in half the time.
    assert "[  PASSED  ] 2 tests" in run(build(tmp_path, "-DCMAKE_BUILD_TYPE=None") / "passes_test")


@pytest.mark.slow
def test_the_clusterfuzzlite_script_builds_targets_that_run(root, tmp_path):
    flags = "-O0 -fno-omit-frame-pointer -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION -fsanitize=address"
    flags += " -fsanitize-address-use-after-scope -fsanitize=fuzzer-no-link"
    variables = {name: str(tmp_path / name) for name in ("SRC", "WORK", "OUT")}
    for folder in variables.values():
        os.mkdir(folder)
    (tmp_path / "SRC/passproof").symlink_to(root)
    variables |= {
        "CC": "clang-19",
        "CXX": "clang++-19",
        "CFLAGS": flags,
        "CXXFLAGS": f"{flags} -stdlib=libc++",
    }
    variables |= {"LIB_FUZZING_ENGINE": "-fsanitize=fuzzer", "SANITIZER": "address"}
    run("bash", root / ".clusterfuzzlite/build.sh", env={**os.environ, **variables})
    targets = [file.with_suffix("") for file in (tmp_path / "OUT").glob("*.options")]
    assert len(targets) == 12
    for target in targets:
        assert "Done 20 runs" in run(target, "-runs=20", "-seed=1", cwd=tmp_path)
    assert f"{tmp_path}/OUT/lib/libz3" in run("ldd", targets[0])


def test_actionlint_accepts_the_workflow(root):
    workflow = root / "examples/github-workflow.yml"
    assert run(root / "build/tools/bin/actionlint", workflow) == ""
    assert set((root / "cmake/debian-packages.txt").read_text().split()) <= set(workflow.read_text().split())
