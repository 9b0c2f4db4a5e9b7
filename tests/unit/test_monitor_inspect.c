/* Signals and environments, on children of this test. */
#include "testing.h"

#include "child.h"
#include "core/identity.h"
#include "core/inspect.h"
#include "monitor/monitor.h"
#include "os/os.h"

#include <string.h>

enum { PATIENCE_MS = 30000 };

static uint32_t child;
static erg_buffer why, variables;
static atomic_bool environment_hangs, environment_returned;

static void *open_source(const erg_system *system, int64_t *patience_ns)
{
    (void)system;
    *patience_ns = PATIENCE_MS * ERG_NS_PER_MS;
    return &child;
}

static erg_status start_source(void *state, erg_discovery *found)
{
    (void)state;
    found->gpu_count = 1;
    return ERG_OK;
}

static void read_gpu(void *state, size_t gpu, const erg_request *request, erg_gpu_sample *into)
{
    (void)gpu;
    (void)request;
    into->state = into->clients_status = ERG_OK;
    into->client_count = ERG_RESERVE(into->clients, into->client_capacity, 1);
    into->clients[0] = (erg_client){{.pid = *(uint32_t *)state}, .instance = -1};
}

static void close_source(void *state)
{
    (void)state;
}

static erg_status hanging_environment(uint32_t pid, int64_t birth, erg_buffer *into)
{
    (void)pid;
    (void)birth;
    while (environment_hangs)
        uv_sleep(1);
    erg__put(into, "LATE=1");
    environment_returned = true;
    return ERG_OK;
}

static erg_feed *open_feed(bool demo, char id[64])
{
    static const erg_source source = {"test", open_source, start_source, read_gpu,
                                      .close = close_source};
    erg_monitor_options options;
    erg__monitor_options_init(&options);
    options.demo = demo;
    options.sample_ns = 0;
    erg_feed *feed;
    if (demo) {
        feed = erg__monitor_open(&options, &why);
    } else {
        erg_machine *machine = erg__os_machine_open(NULL);
        machine->environment = environment_hangs ? hanging_environment : machine->environment;
        feed = erg__monitor_open_on(machine, (const erg_source *[]){&source, NULL}, &options, &why);
    }
    const erg_frame *frame;
    assert_int_equal(feed->next(feed, 0, PATIENCE_MS, &frame), ERG_OK);
    const char *text = erg__row(frame, ERG_PROCESSES, 0)[ERG_PROCESS_ID].text;
    memcpy(id, text, strlen(text) + 1);
    erg_frame_release(frame);
    return feed;
}

static int set_up(void **unused __attribute__((unused)))
{
    child = child_start(false);
    return child == 0;
}

static int tear_down(void **unused __attribute__((unused)))
{
    child_end(child);
    erg__buffer_free(&why);
    erg__buffer_free(&variables);
    return 0;
}

static void expect_refusal(erg_feed *feed, const char *id, erg_status status, const char *phrase)
{
    erg__buffer_clear(&why);
    assert_int_equal(erg__feed_signal(feed, id, ERG_SIGNAL_KILL, &why), status);
    assert_non_null(strstr(erg__buffer_text(&why), phrase));
}

TEST(a_signal_reaches_the_process_and_then_finds_it_ended)
{
    char id[64];
    erg_feed *feed = open_feed(false, id);
    assert_int_equal(erg__feed_signal(feed, id, ERG_SIGNAL_NOTHING, &why), ERG_OK);
    assert_int_equal(erg__feed_signal(feed, id, ERG_SIGNAL_TERMINATE, &why), ERG_OK);
    for (int waited_ms = 0; erg__feed_signal(feed, id, ERG_SIGNAL_NOTHING, &why) == ERG_OK;) {
        assert_true(waited_ms++ < PATIENCE_MS);
        uv_sleep(1);
    }
    expect_refusal(feed, id, ERG_GONE, "has ended");
    feed->close(feed);
}

TEST(only_the_very_process_is_signalled)
{
    char id[64], other[64];
    erg_feed *feed = open_feed(false, id);

    /* The id of an earlier process with the same PID. */
    memcpy(other, id, sizeof id);
    other[strlen(other) - 1] = id[strlen(id) - 1] == '0' ? '1' : '0';
    expect_refusal(feed, other, ERG_GONE, "another process's");
    expect_refusal(feed, "", ERG_HIDDEN, "not verified");
    expect_refusal(feed, "0-0000000000000000", ERG_HIDDEN, "not verified");
    expect_refusal(feed, "4294967295-0000000000000000", ERG_HIDDEN, "not verified");

    erg_buffer outsider = {0};
    erg__put_id(&outsider, (erg_identity){.pid = child}, 0);
    expect_refusal(feed, erg__buffer_text(&outsider), ERG_HIDDEN, "not verified");
    erg__buffer_free(&outsider);

    erg_feed *demo = open_feed(true, other);
    expect_refusal(demo, id, ERG_UNSUPPORTED, "simulated");
    expect_refusal(&(erg_feed){0}, id, ERG_UNSUPPORTED, "not a live process");
    demo->close(demo);
    assert_int_equal(erg__feed_signal(feed, id, ERG_SIGNAL_NOTHING, &why), ERG_OK);
    feed->close(feed);
}

TEST(the_environment_comes_variable_by_variable)
{
    char id[64];
    erg_feed *feed = open_feed(false, id);
    assert_int_equal(erg__feed_environment(feed, id, PATIENCE_MS, &variables, &why), ERG_OK);
    size_t count = 0, paths = 0;
    for (size_t at = 0; at < variables.length; at += strlen(variables.data + at) + 1, count++) {
        assert_non_null(strchr(variables.data + at, '='));
        paths += strncmp(variables.data + at, "PATH=", 5) == 0 ||
                 strncmp(variables.data + at, "Path=", 5) == 0;
    }
    assert_true(count > 1 && paths == 1);
    feed->close(feed);
}

TEST(an_environment_that_blocks_is_given_up_on)
{
    char id[64];
    environment_hangs = true;
    erg_feed *feed = open_feed(false, id);
    assert_int_equal(erg__feed_environment(feed, id, 10, &variables, &why), ERG_STALLED);
    assert_int_equal(variables.length, 0);
    feed->close(feed);
    environment_hangs = false;
    while (!environment_returned)
        uv_sleep(1);
}

TEST(secrets_are_told_by_name_or_value)
{
    static const char *const secret[] = {
        "HF_TOKEN=x",
        "WANDB_API_KEY=x",
        "aws_secret_access_key=x",
        "PGPASSWORD=x",
        "MYSQL_PWD=x",
        "DB=postgres://app:pw@db/x",
        "PIP_INDEX_URL=https://abc@host/simple",
        "X=--model a --api-key=b",
        "X={\"token\": \"b\"}",
        "X=hf_abcdefghijklmnopqrstuvwxyz",
        "X=Qm9ndXMxMjM0NTY3ODkwYWJjZGVm",
        "X=-----BEGIN PRIVATE KEY-----",
        "OPENAI_KEY2=x",
        "SSHPASS=x",
        "DBPWD=x",
        "dbPassProd=x",
        "API_TOKENS=x,y",
        "http_proxy=me:pw@proxy:3128",
        "DB=postgres://app:p/w@db/x",
        "SUDO_COMMAND=/usr/bin/serve --api-key b",
        "X={'password': 'b'}",
        "X={\\\"token\\\" : 1}",
        "X=x-api-key: b",
        "X=login hf_abcdefghijklmnopqrstuvwxyz",
        "X=https://example.org/data?sv=1&sig=b",
    };
    static const char *const plain[] = {
        "PWD=/data",
        "OLDPWD=/data",
        "HF_TOKEN=",
        "TOKENIZERS_PARALLELISM=false",
        "KEYBOARD=us",
        "PATH=/opt/conda/envs/Torch24/bin:/usr/bin",
        "CUDA_VISIBLE_DEVICES=GPU-8f3a1c2e-1f2e-4d3c-8b4a-5e6f7a8b9c00",
        "HF_ENDPOINT=https://example.org/a@b",
        "PATH=/opt/keys:/home/me@example.org/bin",
        "MAX_TOKENS=4096",
        "GIT_AUTHOR_EMAIL=me@example.org",
        "ARGS=--max-tokens 5 --model a",
        "no equals sign",
    };
    for (size_t i = 0; i < ERG_LENGTH(secret); i++)
        if (!erg__looks_secret(secret[i]))
            fail_msg("%s is shown", secret[i]);
    for (size_t i = 0; i < ERG_LENGTH(plain); i++)
        if (erg__looks_secret(plain[i]))
            fail_msg("%s is masked", plain[i]);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(an_environment_that_blocks_is_given_up_on),
        CASE(a_signal_reaches_the_process_and_then_finds_it_ended),
        CASE(only_the_very_process_is_signalled),
        CASE(the_environment_comes_variable_by_variable),
        cmocka_unit_test(secrets_are_told_by_name_or_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
