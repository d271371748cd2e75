/// One of the parts into which Google Benchmark splits its header.
#pragma once

#include "benchmark.h"
