/* What apt will really install for the names on its command line. */
#pragma once

#include "lib/check/verify_plan.h"

/* Does nothing unless the plan is an apt install. */
CHECKED int apt_verify(struct context *cx, const struct project *project, const struct plan *plan,
		       struct findings *out);
/* Returns 1 if the plan is an apt install that names each of the packages. */
CHECKED int apt_plan_names(struct context *cx, const struct plan *plan, struct words packages);
/* The operands of a plan that the apt guard has made for `install`. Any other has none. */
struct words apt_operands(const struct plan *plan);
