/// As anonymise() of <weir/environment.hpp>, for a result that comes in parts.
#pragma once

#include <weir/run.hpp>

#include "host/environment/pseudonyms.hpp"

namespace weir::host {

void anonymise(Pseudonyms& names, Result& result);
void anonymise(Pseudonyms& names, Run& run);

}  // namespace weir::host
