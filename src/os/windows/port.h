/* What the files of the Windows port share. */
#ifndef ERG_OS_WINDOWS_PORT_H
#define ERG_OS_WINDOWS_PORT_H

#include "core/buffer.h"
#include "os/os.h"

#include <windows.h>

erg_status erg__windows_status(DWORD error);

/* Appends `length` UTF-16 units as UTF-8. Half a surrogate pair becomes U+FFFD. */
void erg__windows_put_wide(erg_buffer *buffer, const wchar_t *text, size_t length);

/* Copies the whole characters that fit, always terminated. */
void erg__windows_copy_wide(char *into, size_t size, const wchar_t *text, size_t length);

/* The caller frees it. NULL if memory has run out. */
wchar_t *erg__windows_widen(const char *text);

enum { ERG_WINDOWS_USER_BYTES = 192 };

/* The account's name without its domain, or the SID where it has none. May block. */
erg_status erg__windows_user_of(HANDLE process, char *name, size_t size);

/* Whether this console acts on escape sequences, once asked to. */
bool erg__windows_console_has_vt(void);

/* Writes UTF-8 to a console, whatever its code page. Allocates nothing. */
bool erg__windows_console_write(HANDLE console, const char *bytes, size_t length);

/* If erg__os_locks_keep started this process, waits out its time and returns true. */
bool erg__windows_act_as_keeper(int count, wchar_t **arguments);

#endif
