/* Files that the user names, which may be pipes or devices too. */
#ifndef ERG_OS_STREAM_H
#define ERG_OS_STREAM_H

#include <stdio.h>

/* As fopen, but the path is UTF-8, and no program that we start inherits the file. */
FILE *erg__os_fopen(const char *path, const char *mode);

#endif
