/* The public function on CPU packages. */
#include "core/text.h"
#include "monitor/monitor.h"

erg_status erg_current_cpu_package(int *package, char *why, size_t why_size)
{
    const char *reason = "there is no place for the answer";
    erg_value found = package ? erg__current_cpu_package(&reason) : erg__missing(ERG_INVALID);
    if (package && erg__known(found))
        *package = (int)found.integer;
    if (why)
        erg__copy_text(why, why_size, reason);
    return found.status;
}
