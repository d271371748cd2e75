/// One of the parts into which Google Benchmark splits its header.
#pragma once

#include <iostream>

#include "benchmark.h"
#include "weir/reporter.h"
