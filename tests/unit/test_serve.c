/* What `ergtop serve` does in states that a running one would take too long to reach. */
#include "core/redact.h"
#include "net/replies.h"
#include "os/os.h"
#include "spelled_frame.h"
#include "testing.h"

#include <stdio.h>

static int renderings;

static erg_http_status count_rendering(erg_buffer *out, const erg_scene *scene,
                                       const erg_route *route, const erg_query *query)
{
    (void)route, (void)query;
    renderings++;
    erg__put_integer(out, (int64_t)scene->frame->sequence);
    return ERG_HTTP_OK;
}

TEST(a_frame_is_rendered_once_and_a_slow_reader_keeps_its_reply)
{
    erg_frame *frame = SPELL_FRAME("gpus|index=0");
    const erg_scene scene = {.frame = frame};
    const erg_route route = {.path = "/", .render = count_rendering};
    const erg_query plain = {0}, other = {.has_ids = true};
    erg_replies replies = {0};
    frame->sequence = 1;
    erg_reply *slow = erg__shared_reply(&replies, &scene, &route, &plain);
    for (int i = 0; i < 50; i++)
        erg__reply_release(erg__shared_reply(&replies, &scene, &route, i % 2 ? &plain : &other));
    assert_int_equal(renderings, 2);

    frame->sequence = 2;
    erg_reply *quick = erg__shared_reply(&replies, &scene, &route, &plain);
    assert_string_equal(quick->body.data, "2");
    assert_string_equal(slow->body.data, "1");
    erg__replies_free(&replies);
    erg__reply_release(slow);
    erg__reply_release(quick);
    erg_frame_release(frame);
}

static erg_http_status health_after(int64_t age_s, int64_t interval_s)
{
    erg_frame *frame = SPELL_FRAME("gpus|index=0");
    frame->interval_ns = interval_s * ERG_NS_PER_S;
    const erg_scene scene = {.frame = frame,
                             .frame_taken_ns = erg__os_monotonic_ns() - age_s * ERG_NS_PER_S};
    erg_route route;
    erg_buffer out = {0};
    assert_int_equal(erg__find_route("GET", "/healthz", &route), ERG_HTTP_OK);
    erg_http_status status = route.render(&out, &scene, &route, NULL);
    erg__buffer_free(&out);
    erg_frame_release(frame);
    return status;
}

TEST(an_old_frame_is_not_healthy)
{
    assert_int_equal(health_after(23, 1), ERG_HTTP_UNAVAILABLE);
    assert_int_equal(health_after(3000, 3600), ERG_HTTP_OK);
}

static size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

TEST(too_many_accounts_share_one_and_nothing_is_lost)
{
    enum { USERS = ERG_MAX_ACCOUNTS + 5 };
    erg_frame *frame =
        SPELL_FRAME("frame|elapsed_s=0", "gpus|index=0|state=ok|activity=busy|process_count=1",
                    "processes|id=1-a|gpu=0|type=C|gpu_memory_bytes=1");
    erg_value *top = erg__edit_row(frame, ERG_FRAME, 0);
    erg_counters counters = {.expiry_s = 1e6};
    char user[16];
    erg__edit_row(frame, ERG_PROCESSES, 0)[ERG_PROCESS_USER] = erg__text(user);
    for (int second = 0; second <= USERS; second++) {
        snprintf(user, sizeof user, "u%d", second);
        top[ERG_FRAME_ELAPSED] = erg__real(second);
        top[ERG_FRAME_TIME] = erg__integer((1000 + second) * ERG_NS_PER_S);
        assert_true(erg__counters_add(&counters, frame));
    }
    erg_buffer out = {0};
    erg_exposition page = {.out = &out};
    erg__put_counters(&page, &counters);
    assert_int_equal(occurrences(out.data, "ergtop_user_gpu_seconds_total{user="),
                     ERG_MAX_ACCOUNTS);
    assert_non_null(strstr(out.data, "_gpu_seconds_total{user=\"u1\",since=\"1000.000\"} 1\n"));
    assert_non_null(
        strstr(out.data, "_gpu_seconds_total{reason=\"too_many\",since=\"3000.000\"} 5\n"));
    erg__exposition_free(&page);
    erg__buffer_free(&out);
    erg__counters_free(&counters);
    erg_frame_release(frame);
}

TEST(only_a_plain_first_word_is_taken_for_a_program)
{
    static const char *const cases[][2] = {
        {"/opt/bin/torchrun --key x", "torchrun"},
        {"python3.11", "python3.11"},
        {"'/my key/run' x", NULL},
        {"KEY=a/b run", NULL},
        {"run\t--key", NULL},
        {"sshd: someone", NULL},
    };
    erg_frame *frame = SPELL_FRAME("processes|name=Some Program.exe|command=x --key");
    erg_frame_pool pool = {0};
    for (size_t i = 0; i < ERG_LENGTH(cases); i++) {
        erg__edit_row(frame, ERG_PROCESSES, 0)[ERG_PROCESS_LAUNCHER_COMMAND] =
            erg__text(cases[i][0]);
        const erg_frame *shown = erg__without_arguments(frame, &pool);
        const erg_value *row = erg__row(shown, ERG_PROCESSES, 0);
        assert_string_equal(row[ERG_PROCESS_COMMAND].text, "Some Program.exe");
        if (cases[i][1])
            assert_string_equal(row[ERG_PROCESS_LAUNCHER_COMMAND].text, cases[i][1]);
        else
            assert_int_equal(row[ERG_PROCESS_LAUNCHER_COMMAND].status, ERG_DENIED);
        erg_frame_release(shown);
    }
    erg__frame_pool_free(&pool);
    erg_frame_release(frame);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_is_rendered_once_and_a_slow_reader_keeps_its_reply),
        cmocka_unit_test(an_old_frame_is_not_healthy),
        cmocka_unit_test(too_many_accounts_share_one_and_nothing_is_lost),
        cmocka_unit_test(only_a_plain_first_word_is_taken_for_a_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
