# Lets a plain `ctest` in this folder find the tests of `cmake -B build`.
subdirs(build)
