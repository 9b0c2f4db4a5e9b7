/* Files by names that are not ASCII, which both ports must read alike. libuv makes them. */
#include "testing.h"

#include "os/os.h"
#include "os/stream.h"

#include <stdio.h>
#include <string.h>

#define NAME "功率 🚀"

static void note(const char *name, void *count)
{
    assert_string_equal(name, NAME);
    ++*(int *)count;
}

static void write_file(const char *path, char *text)
{
    uv_fs_t request;
    int file = uv_fs_open(NULL, &request, path, UV_FS_O_WRONLY | UV_FS_O_CREAT, 0600, NULL);
    uv_fs_req_cleanup(&request);
    uv_buf_t bytes = uv_buf_init(text, (unsigned)strlen(text));
    assert_int_equal(uv_fs_write(NULL, &request, file, &bytes, 1, 0, NULL), strlen(text));
    uv_fs_close(NULL, &request, file, NULL);
}

TEST(files_are_listed_and_read_afresh)
{
    char folder[1024], path[1100], text[4];
    size_t length = sizeof folder;
    assert_int_equal(uv_os_tmpdir(folder, &length), 0);
    snprintf(path, sizeof path, "%s/é-XXXXXX", folder);
    uv_fs_t request;
    assert_int_equal(uv_fs_mkdtemp(NULL, &request, path, NULL), 0);
    snprintf(folder, sizeof folder, "%s", request.path);
    uv_fs_req_cleanup(&request);
    snprintf(path, sizeof path, "%s/" NAME, folder);
    assert_int_equal(erg__os_read_path(path, text, sizeof text, NULL), ERG_UNSUPPORTED);

    erg_file file;
    write_file(path, "");
    assert_int_equal(erg__os_file_open(&file, path), ERG_OK);
    assert_true(erg__os_file_read(&file, text, sizeof text, &length) == ERG_OK && length == 0);
    write_file(path, "12345");
    for (int again = 0; again < 2; again++) {
        assert_int_equal(erg__os_file_read(&file, text, sizeof text, NULL), ERG_OK);
        assert_string_equal(text, "123");
    }
    erg__os_file_close(&file);

    int count = 0;
    assert_true(erg__os_list(folder, note, &count) == ERG_OK && count == 1);
    uv_fs_unlink(NULL, &request, path, NULL);
    uv_fs_req_cleanup(&request);
    uv_fs_rmdir(NULL, &request, folder, NULL);
    uv_fs_req_cleanup(&request);
    assert_int_equal(erg__os_list(folder, note, &count), ERG_UNSUPPORTED);
}

/* The write names a place, as the C runtime's does after its seek. */
TEST(what_is_appended_goes_behind_what_another_has_just_appended)
{
    char path[1100], text[16];
    size_t length = 1024;
    assert_int_equal(uv_os_tmpdir(path, &length), 0);
    snprintf(path + length, sizeof path - length, "/appended-XXXXXX");
    uv_fs_t request;
    int made = uv_fs_mkstemp(NULL, &request, path, NULL);
    snprintf(path, sizeof path, "%s", request.path);
    uv_fs_req_cleanup(&request);
    assert_int_equal(uv_fs_close(NULL, &request, made, NULL), 0);
    FILE *ours = erg__os_fopen(path, "ab");
    assert_non_null(ours);
    write_file(path, "theirs ");

    uv_buf_t bytes = uv_buf_init("ours", 4);
    assert_int_equal(uv_fs_write(NULL, &request, fileno(ours), &bytes, 1, 0, NULL), 4);
    uv_fs_req_cleanup(&request);
    assert_true(fputs("\n", ours) >= 0 && fclose(ours) == 0);
    assert_int_equal(erg__os_read_path(path, text, sizeof text, NULL), ERG_OK);
    assert_string_equal(text, "theirs ours\n");
    uv_fs_unlink(NULL, &request, path, NULL);
    uv_fs_req_cleanup(&request);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_are_listed_and_read_afresh),
        cmocka_unit_test(what_is_appended_goes_behind_what_another_has_just_appended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
