# The Google Benchmark whose interface Weir has. Any version that is asked for is accepted: CMake
# would otherwise search on, and build with Google's library without a word.
set(PACKAGE_VERSION 1.9.5)
set(PACKAGE_VERSION_COMPATIBLE TRUE)
set(PACKAGE_VERSION_EXACT TRUE)
