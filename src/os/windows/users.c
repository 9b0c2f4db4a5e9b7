/* Who runs a process. Naming an account may take a domain controller, so names are remembered. */
#include "core/text.h"
#include "os/windows/port.h"

#include <sddl.h>

#define REMEMBERED_NS (300 * ERG_NS_PER_S)

typedef struct {
    DWORD words[SECURITY_MAX_SID_SIZE / sizeof(DWORD)];
} sid_room;

static struct {
    sid_room sid;
    int64_t expires_ns;
    char name[ERG_WINDOWS_USER_BYTES];
} known[32];
static size_t oldest;
static SRWLOCK lock = SRWLOCK_INIT;

static bool recall(PSID sid, char *name, size_t size)
{
    int64_t now_ns = erg__os_monotonic_ns();
    bool found = false;
    AcquireSRWLockShared(&lock);
    for (size_t i = 0; i < ERG_LENGTH(known) && !found; i++) {
        found = known[i].expires_ns > now_ns && EqualSid(&known[i].sid, sid);
        if (found)
            erg__copy_text(name, size, known[i].name);
    }
    ReleaseSRWLockShared(&lock);
    return found;
}

static void remember(PSID sid, const char *name)
{
    AcquireSRWLockExclusive(&lock);
    if (CopySid(sizeof known[oldest].sid, &known[oldest].sid, sid)) {
        known[oldest].expires_ns = erg__os_monotonic_ns() + REMEMBERED_NS;
        erg__copy_text(known[oldest].name, sizeof known[oldest].name, name);
        oldest = (oldest + 1) % ERG_LENGTH(known);
    }
    ReleaseSRWLockExclusive(&lock);
}

static bool look_up(PSID sid, char *name, size_t size)
{
    wchar_t account[257], domain[257], *spelled;
    DWORD account_size = ERG_LENGTH(account), domain_size = ERG_LENGTH(domain);
    SID_NAME_USE kind;
    if (LookupAccountSidW(NULL, sid, account, &account_size, domain, &domain_size, &kind)) {
        erg__windows_copy_wide(name, size, account, wcslen(account));
    } else if (ConvertSidToStringSidW(sid, &spelled)) {
        erg__windows_copy_wide(name, size, spelled, wcslen(spelled));
        LocalFree(spelled);
    } else {
        return false;
    }
    remember(sid, name);
    return true;
}

erg_status erg__windows_user_of(HANDLE process, char *name, size_t size)
{
    HANDLE token;
    if (!OpenProcessToken(process, TOKEN_QUERY, &token))
        return erg__windows_status(GetLastError());
    struct {
        TOKEN_USER user;
        sid_room room;
    } answer;
    DWORD length;
    bool fine = GetTokenInformation(token, TokenUser, &answer, sizeof answer, &length);
    CloseHandle(token);
    fine = fine &&
           (recall(answer.user.User.Sid, name, size) || look_up(answer.user.User.Sid, name, size));
    return fine ? ERG_OK : ERG_FAILED;
}
