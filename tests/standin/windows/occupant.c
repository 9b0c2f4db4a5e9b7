/* A Windows process for a GPU's list. It takes its command line from OCCUPANT_COMMAND, prints its
 * PID, sleeps (or, with OCCUPANT_SPINS set, spins), and ends with its input. With
 * OCCUPANT_PROTECTED set, nobody may open it. */
#include <windows.h>

#include <stdio.h>
#include <stdlib.h>
#include <winternl.h>

static volatile LONG ending;

static DWORD WINAPI spin(void *unused)
{
    (void)unused;
    while (!ending)
        continue;
    return 0;
}

static BOOL protect(void)
{
    ACL nobody;
    SECURITY_DESCRIPTOR rules;
    return InitializeAcl(&nobody, sizeof nobody, ACL_REVISION) &&
           InitializeSecurityDescriptor(&rules, SECURITY_DESCRIPTOR_REVISION) &&
           SetSecurityDescriptorDacl(&rules, TRUE, &nobody, FALSE) &&
           SetKernelObjectSecurity(GetCurrentProcess(), DACL_SECURITY_INFORMATION, &rules);
}

int main(void)
{
    static wchar_t command[32767];
    DWORD count = GetEnvironmentVariableW(L"OCCUPANT_COMMAND", command, ARRAYSIZE(command));
    USHORT bytes = (USHORT)(count * sizeof *command);
    PROCESS_BASIC_INFORMATION own;
    if (NtQueryInformationProcess(GetCurrentProcess(), ProcessBasicInformation, &own, sizeof own,
                                  NULL))
        return 1;
    own.PebBaseAddress->ProcessParameters->CommandLine = (UNICODE_STRING){bytes, bytes, command};
    if (getenv("OCCUPANT_PROTECTED") && !protect())
        return 1;
    if (getenv("OCCUPANT_SPINS"))
        CreateThread(NULL, 0, spin, NULL, 0, NULL);
    printf("%lu\n", GetCurrentProcessId());
    fflush(stdout);
    ReadFile(GetStdHandle(STD_INPUT_HANDLE), &(char){0}, 1, &count, NULL);
    ending = TRUE;
    return 0;
}
