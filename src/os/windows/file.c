#include "os/file.h"

#include "os/windows/port.h"

#include <aclapi.h>
#include <sddl.h>
#include <stdlib.h>

#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)
#define OWN_RIGHTS (DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION)

void erg__os_put_error(erg_buffer *out, int error)
{
    wchar_t words[256];
    DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL,
                                  (DWORD)error, 0, words, ERG_LENGTH(words), NULL);
    while (length > 0 && (words[length - 1] <= L' ' || words[length - 1] == L'.'))
        length--;
    erg__windows_put_wide(out, words, length);
    erg__put_format(out, "%s(error %d)", length > 0 ? " " : "", error);
}

static bool succeeded(bool result, erg_buffer *why)
{
    if (!result)
        erg__os_put_error(why, (int)GetLastError());
    return result;
}

static bool is_absent(DWORD error)
{
    return error == ERROR_FILE_NOT_FOUND || error == ERROR_PATH_NOT_FOUND;
}

erg_status erg__os_file_open_plain(erg_file *file, const char *path, bool to_write, erg_buffer *why)
{
    wchar_t *wide = erg__windows_widen(path);
    HANDLE handle = CreateFileW(wide, GENERIC_READ | (to_write ? GENERIC_WRITE : 0), SHARE_ALL,
                                NULL, OPEN_EXISTING, 0, NULL);
    DWORD error = GetLastError(), kind = GetFileAttributesW(wide);
    free(wide);
    *file = (erg_file){(intptr_t)handle, handle != INVALID_HANDLE_VALUE};
    if (file->open && GetFileType(handle) == FILE_TYPE_DISK)
        return ERG_OK;
    bool was_open = file->open;
    erg__os_file_close(file);
    if (was_open)
        erg__put(why, "it is not a plain file");
    else if (kind != INVALID_FILE_ATTRIBUTES && (kind & FILE_ATTRIBUTE_DIRECTORY))
        erg__put(why, "it is a folder");
    else
        erg__os_put_error(why, (int)error);
    return !was_open && is_absent(error) ? ERG_GONE : ERG_FAILED;
}

/* Windows bars others from a locked byte, so it is one far beyond the end. */
erg_status erg__os_file_claim(const erg_file *file, erg_buffer *why)
{
    OVERLAPPED byte = {.OffsetHigh = 1 << 30};
    bool taken = LockFileEx((HANDLE)file->handle,
                            LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &byte);
    if (!taken && GetLastError() == ERROR_LOCK_VIOLATION)
        return ERG_DENIED;
    return succeeded(taken, why) ? ERG_OK : ERG_FAILED;
}

static bool put_own_sid(erg_buffer *out)
{
    union {
        TOKEN_USER about;
        char room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
    } user;
    HANDLE token;
    DWORD size;
    char *sid = NULL;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
        return false;
    bool found = GetTokenInformation(token, TokenUser, &user, sizeof user, &size) &&
                 ConvertSidToStringSidA(user.about.User.Sid, &sid);
    if (found)
        erg__put(out, sid);
    LocalFree(sid);
    CloseHandle(token);
    return found;
}

/* Nothing is inherited from the folder. The system and administrators stand for root. Free it with
 * LocalFree. */
static PSECURITY_DESCRIPTOR describe(erg_readers readers, erg_buffer *why)
{
    if (readers == ERG_READERS_GROUP) {
        erg__put(why, "a file has no group on Windows; grant one with icacls");
        return NULL;
    }
    erg_buffer text = {0};
    PSECURITY_DESCRIPTOR rights = NULL;
    erg__put(&text, "D:P(A;;FA;;;SY)(A;;FA;;;BA)(A;;FA;;;");
    bool known = put_own_sid(&text);
    erg__put(&text, readers == ERG_READERS_ALL ? ")(A;;FR;;;WD)" : ")");
    succeeded(known && ConvertStringSecurityDescriptorToSecurityDescriptorA(
                           erg__buffer_text(&text), SDDL_REVISION_1, &rights, NULL),
              why);
    erg__buffer_free(&text);
    return rights;
}

bool erg__os_file_create(const char *path, erg_readers readers, erg_buffer *why)
{
    SECURITY_ATTRIBUTES rights = {sizeof rights, describe(readers, why), FALSE};
    if (!rights.lpSecurityDescriptor)
        return false;
    wchar_t *wide = erg__windows_widen(path);
    HANDLE handle = CreateFileW(wide, GENERIC_WRITE, SHARE_ALL, &rights, CREATE_NEW, 0, NULL);
    bool made = succeeded(handle != INVALID_HANDLE_VALUE, why);
    if (made)
        CloseHandle(handle);
    LocalFree(rights.lpSecurityDescriptor);
    free(wide);
    return made;
}

bool erg__os_file_publish(const char *draft, const char *path, erg_buffer *why)
{
    wchar_t *from = erg__windows_widen(draft), *to = erg__windows_widen(path);
    bool fine = succeeded(MoveFileExW(from, to, MOVEFILE_WRITE_THROUGH) ||
                              GetLastError() == ERROR_ALREADY_EXISTS,
                          why);
    free(from);
    free(to);
    return fine;
}

void erg__os_file_remove(const char *path)
{
    wchar_t *wide = erg__windows_widen(path);
    DeleteFileW(wide);
    free(wide);
}

static bool apply(const char *path, PSECURITY_DESCRIPTOR rights, erg_buffer *why)
{
    wchar_t *wide = erg__windows_widen(path);
    bool fine =
        succeeded(SetFileSecurityW(wide, OWN_RIGHTS, rights) || is_absent(GetLastError()), why);
    LocalFree(rights);
    free(wide);
    return fine;
}

bool erg__os_file_set_readers(const char *path, erg_readers readers, erg_buffer *why)
{
    PSECURITY_DESCRIPTOR rights = describe(readers, why);
    return rights && apply(path, rights, why);
}

bool erg__os_file_copy_readers(const char *from, const char *to, erg_buffer *why)
{
    wchar_t *wide = erg__windows_widen(from);
    PSECURITY_DESCRIPTOR rights = NULL;
    DWORD error = GetNamedSecurityInfoW(wide, SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, NULL, NULL,
                                        NULL, NULL, &rights);
    free(wide);
    if (error == ERROR_SUCCESS)
        return apply(to, rights, why);
    erg__os_put_error(why, (int)error);
    return false;
}
