/* Where a program starts: main gets its arguments in UTF-8, as on other systems. */
#include "os/windows/port.h"

#include <stdlib.h>

int main(int argc, char **argv);
int wmain(int count, wchar_t **wide);

int wmain(int count, wchar_t **wide)
{
    static char **arguments;
    if (erg__windows_act_as_keeper(count, wide))
        return EXIT_SUCCESS;
    arguments = calloc((size_t)count + 1, sizeof *arguments);
    for (int i = 0; arguments && i < count; i++) {
        size_t length = wcslen(wide[i]), size = 3 * length + 1;
        if (!(arguments[i] = malloc(size)))
            return EXIT_FAILURE;
        erg__windows_copy_wide(arguments[i], size, wide[i], length);
    }
    return arguments ? main(count, arguments) : EXIT_FAILURE;
}
