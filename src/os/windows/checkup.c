#include "os/checkup.h"

#include "os/windows/port.h"

LONG NTAPI RtlGetVersion(OSVERSIONINFOW *version);

static bool is_elevated(void)
{
    HANDLE token;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
        return false;
    TOKEN_ELEVATION elevation;
    DWORD length;
    bool known = GetTokenInformation(token, TokenElevation, &elevation, sizeof elevation, &length);
    CloseHandle(token);
    return known && elevation.TokenIsElevated;
}

void erg__os_check_system(const erg_checkup *checkup)
{
    /* GetVersionEx would tell a program without a manifest that this is Windows 8. */
    OSVERSIONINFOW version = {.dwOSVersionInfoSize = sizeof version};
    RtlGetVersion(&version);
    bool under_wine = GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version");
    erg__find(checkup->findings, "system", ERG_LEVEL_OK, "Windows %lu.%lu, build %lu%s",
              version.dwMajorVersion, version.dwMinorVersion, version.dwBuildNumber,
              under_wine ? ", under Wine" : "");
    WORD groups = GetActiveProcessorGroupCount();
    erg__find(checkup->findings, "processors", ERG_LEVEL_OK, "%lu logical CPUs in %u group%s",
              GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), groups, groups == 1 ? "" : "s");
    erg__find(checkup->findings, "privileges", ERG_LEVEL_OK, "%s",
              is_elevated() ? "An administrator" : "An ordinary user");
}

void erg__os_check_nvidia(const erg_checkup *checkup)
{
    wchar_t wide[MAX_PATH];
    HMODULE library = GetModuleHandleW(L"nvml.dll");
    DWORD length = library ? GetModuleFileNameW(library, wide, MAX_PATH) : 0;
    if (length == 0)
        return;
    char path[3 * MAX_PATH];
    erg__windows_copy_wide(path, sizeof path, wide, wcsnlen(wide, length));
    erg__put_public_path(erg__find(checkup->findings, "library", ERG_LEVEL_OK, "Loaded from "),
                         path);
}

void erg__os_check_processes(const erg_checkup *checkup)
{
    if (!is_elevated())
        erg__find(checkup->findings, "access", ERG_LEVEL_NOTE,
                  "Other users' processes and the system's have no command or user. Run ergtop as "
                  "an administrator for those.");
}

/* No container, pod or Slurm job is looked for on Windows. */
void erg__os_check_jobs(const erg_checkup *checkup)
{
    (void)checkup;
}
